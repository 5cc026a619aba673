"""onnxruntime-web's WebAssembly backend, in a Node process of the model's own. It takes no custom operator."""

import json
import math
import mmap
import os
import re
import shutil
import subprocess
import sys
from typing import Any, Callable

import numpy as np

# A message is JSON, and then the bytes of the tensors that it lists. This is here, and in no file of its own,
# because an adapter must stand alone as the head of a bug report's script.
_SERVER = r"""
const fs = require("node:fs");
const [folder, mark] = process.argv.slice(1);
const ort = require("node:module").createRequire(folder + "/")("onnxruntime-web");
const ARRAYS = {
  float16: globalThis.Float16Array ?? Uint16Array, float32: Float32Array, float64: Float64Array, bool: Uint8Array,
  int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array,
  uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, uint64: BigUint64Array,
};

function read(size) {
  const bytes = new Uint8Array(size);
  for (let done = 0, more; done < size; done += more) {
    if (!(more = fs.readSync(0, bytes, done, size - done))) process.exit();
  }
  return bytes.buffer;
}
const receive = () => JSON.parse(Buffer.from(read(new Uint32Array(read(4))[0])));
const send = (head, buffers = []) =>
  new Promise((sent) => {
    process.stdout.write(Buffer.concat([Buffer.from(`${mark}${JSON.stringify(head)}\n`), ...buffers]), sent);
  });

function partsOf({ type, dims, texts, bytes }) {
  return [type, texts ?? new (ARRAYS[type] ?? Uint8Array)(read(bytes)), dims];
}

async function serve() {
  const { path, external, level, threads, outputs } = receive();
  ort.env.wasm.numThreads = threads;
  const session = await ort.InferenceSession.create(fs.readFileSync(path), {
    executionProviders: ["wasm"],
    graphOptimizationLevel: level,
    externalData: Object.entries(external).map(([path, file]) => ({ path, data: fs.readFileSync(file) })),
  });
  await send({});
  for (;;) {
    // All is read before a tensor can be refused, or the writer would wait for ever.
    const given = receive().map((each) => [each.name, partsOf(each)]);
    const feed = Object.fromEntries(given.map(([name, parts]) => [name, new ort.Tensor(...parts)]));
    const began = performance.now();
    const named = await session.run(feed, outputs);
    const seconds = (performance.now() - began) / 1000;
    const results = outputs.map((name) => named[name]);
    const tensors = results.map(({ type, dims, data }) => ({ type, dims, texts: type === "string" ? data : null }));
    const arrays = results.filter(({ type }) => type !== "string").map(({ data }) => data);
    await send({ seconds, tensors }, arrays.map((each) => Buffer.from(each.buffer, each.byteOffset, each.byteLength)));
  }
}
serve().catch((error) => {
  const trapped = error instanceof WebAssembly.RuntimeError ? "WebAssembly trapped: " : "";
  return send({ error: trapped + (error?.message ?? error) });
});
"""
_MARK = "onnx-matrix-answer:"
_NIBBLES = (("int4",), ("uint4",))


def load(model: Any) -> Callable[[dict[str, Any]], list[Any]]:
    # A managed environment has its own Node and package. A bug report's script finds those of whoever runs it.
    own = os.path.join(sys.prefix, "node")
    node = shutil.which("node", path=os.pathsep.join([os.path.join(own, "bin"), own, os.environ.get("PATH", "")]))
    command = [node or "node", "-e", _SERVER, own if os.path.isdir(own) else os.getcwd(), _MARK]
    variables = {name: value for name, value in os.environ.items() if name not in ("NODE_OPTIONS", "NODE_PATH")}
    process: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables)

    def ask(message: Any, *buffers: bytes) -> Any:
        head = json.dumps(message).encode()
        process.stdin.writelines([len(head).to_bytes(4, "little"), head, *buffers])
        process.stdin.flush()
        for line in process.stdout:
            printed, found, text = line.decode(errors="replace").partition(_MARK)
            sys.stderr.write(printed)
            if found and "error" in (answer := json.loads(text)):
                raise RuntimeError(answer["error"])
            if found:
                return answer
        # The runtime's crash is the model's verdict, so this process ends as Node did.
        if process.wait() < 0:
            os.kill(os.getpid(), -process.returncode)
        os._exit(process.returncode or 1)

    level = model.options["optimization"].replace("none", "disabled")
    settings = {"level": level, "threads": getattr(model, "threads", 1), "outputs": model.outputs}
    ask({"path": model.path, "external": _external_files(model.path), **settings})

    def run(feed: dict[str, Any]) -> list[Any]:
        buffers = {name: b"" if tensor.dtype.kind == "U" else _bytes(tensor) for name, tensor in feed.items()}
        answer = ask([_described(name, feed[name], len(buffers[name])) for name in feed], *buffers.values())
        run.seconds = answer["seconds"]  # type: ignore[attr-defined]
        return [_received(process.stdout, **tensor) for tensor in answer["tensors"]]

    return run


def _external_files(path: str) -> dict[str, str]:
    """WebAssembly has no files, so those that the model names are handed over. The pattern is protobuf's."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        names = set()
        for entry in re.finditer(rb"\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])", data):
            size = sum((byte & 127) << 7 * place for place, byte in enumerate(entry[1]))
            names.add(os.fsdecode(data[entry.end() : entry.end() + size]))
    files = {name: os.path.join(os.path.dirname(path), name) for name in names}
    return {name: file for name, file in files.items() if os.path.isfile(file)}


def _described(name: str, tensor: Any, size: int) -> dict[str, Any]:
    if tensor.dtype.kind == "U":
        return {"name": name, "type": "string", "dims": tensor.shape, "texts": tensor.ravel().tolist()}
    [dtype] = tensor.dtype.names or [tensor.dtype.name]
    return {"name": name, "type": dtype, "dims": tensor.shape, "bytes": size}


def _bytes(tensor: Any) -> bytes:
    """Of the types that numpy lacks, it has only those of four bits, two to a byte."""
    if tensor.dtype.names not in _NIBBLES:
        return bytes(tensor.tobytes())
    bits = np.unpackbits(tensor.view("u1").reshape(-1, 1), axis=1, count=4, bitorder="little")
    return np.packbits(bits, bitorder="little").tobytes()


def _received(stream: Any, type: str, dims: list[int], texts: Any) -> Any:
    if texts is not None:
        return np.array(texts, str).reshape(dims)
    if (type,) in _NIBBLES:
        packed = np.frombuffer(stream.read((math.prod(dims) + 1) // 2), "u1")
        return np.stack([packed & 15, packed >> 4], 1).ravel()[: math.prod(dims)].view([(type, "u1")]).reshape(dims)
    return np.frombuffer(stream.read(math.prod(dims) * np.dtype(type).itemsize), type).reshape(dims)
