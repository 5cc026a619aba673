"""A plain timing loop over what export.py wrote: `python loop.py RUNTIME FOLDER`. It prints three percentiles."""

import os
import sys
import time

import numpy as np
import run

runtime, folder = sys.argv[1:]
with open(os.path.join(folder, "names.txt")) as file:
    names = [line.split() for line in file]
data = np.load(os.path.join(folder, "data.npz"))
inputs = [data[name] for name in data.files if name.startswith("0.in")]
if runtime == "opencv":
    __import__("cv2").setNumThreads(1)
call = getattr(run, runtime)(os.path.join(folder, "model.onnx"), names, None)
times = []
for _ in range(60):
    began = time.perf_counter()
    call(inputs)
    times.append(time.perf_counter() - began)
print(*np.percentile(times[10:], [10, 50, 90]))
