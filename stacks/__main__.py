"""Synthesizes a `Deployment`, whose fields come pickled on standard input, into a folder.

The offline mode does this in a process of its own, to choose the Node and to get the memory back.
"""

import pickle
import sys

from aws_cdk import App

from .deployment import Deployment
from .stacks import add_stacks

app = App(outdir=sys.argv[1])
add_stacks(app, Deployment(*pickle.load(sys.stdin.buffer)))
app.synth()
