"""Reading configuration and suites, telling traits, selecting cases, packaging scripts."""
