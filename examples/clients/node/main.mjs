// Trains a classifier and prints the probabilities of one row. ../README.md shows how to run it.
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const [address, protoFolder] = process.argv.slice(2);
const definition = protoLoader.loadSync("linserve/v1/service.proto", {
  includeDirs: [protoFolder],
  longs: String,
  defaults: true,
});
const { ModelService } = grpc.loadPackageDefinition(definition).linserve.v1;
const client = new ModelService(address, grpc.credentials.createInsecure());
const call = (method, request) => promisify(client[method]).call(client, request);

await call("Train", {
  name: "fruit",
  spec: { targets: ["kind"] },
  table: {
    columns: [
      { name: "grams", numbers: { values: [150, 170, 120, 110, 130, 100] } },
      { name: "kind", strings: { values: ["apple", "apple", "apple", "lemon", "lemon", "lemon"] } },
    ],
  },
});

const reply = await call("Predict", {
  model: "fruit",
  table: { columns: [{ name: "grams", numbers: { values: [105] } }] },
});
reply.classes.forEach((label, i) => console.log(label, reply.probabilities[i].toFixed(4)));
client.close();
