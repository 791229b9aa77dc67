collect_ignore = ["examples"]  # they are the plugin's input
