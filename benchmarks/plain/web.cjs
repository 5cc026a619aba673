// Run one model in onnxruntime-web: `node web.cjs MODEL < feed.json`. run.py calls it, with the package on NODE_PATH.
const fs = require("node:fs");
const ort = require("onnxruntime-web");

const path = process.argv[2];
const tensor = ({ type, data, dims }) => new ort.Tensor(type, type === "float16" ? Float16Array.from(data) : data, dims);
const number = (key, value) => (key === "data" ? value.map(Number) : value);
const feed = Object.entries(JSON.parse(fs.readFileSync(0, "utf8"), number)).map(([name, each]) => [name, tensor(each)]);
const externalData = fs.existsSync(`${path}.data`) ? [{ path: "model.onnx.data", data: fs.readFileSync(`${path}.data`) }] : [];

ort.env.wasm.numThreads = 1;
ort.InferenceSession.create(path, { externalData }).then(async (session) => {
  const outputs = await session.run(Object.fromEntries(feed));
  const plain = ({ data, dims }) => ({ dims, data: Array.from(data, String) });
  console.log(JSON.stringify(session.outputNames.map((name) => plain(outputs[name]))));
});
