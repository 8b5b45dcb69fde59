"""Runs under QEMU: guest.py MODEL PIXELS.npy MODE... Each getppid makes the plugin print."""

import json
import os
import sys
from pathlib import Path

import numpy as np

from benchmarks.latency.timing import timed_call
from edge_runtime import Segmenter
from edge_runtime.sampling.interpreter import open_interpreter

model, pixels, *modes = sys.argv[1:]
if modes:
    segmenter, photo = Segmenter(model), np.load(pixels)
    timed_call(segmenter, photo, "single")
    os.getppid()
    for mode in modes:
        timed_call(segmenter, photo, json.loads(mode))
        os.getppid()
else:  # One pass of a plain graph.
    interpreter = open_interpreter(Path(model).read_bytes())
    os.getppid()
    interpreter.invoke()
    os.getppid()
