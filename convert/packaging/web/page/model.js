// Running standalone models. All that they know about sampling and review is inside their graphs.
import { loadAndCompile, loadLiteRt, Tensor } from "./litert/core.js";

export class Model {
  constructor(manifest, compiled, bytes) {
    Object.assign(this, { manifest, compiled, bytes });
  }

  /** Returns every output by name, for RGB `pixels` of the model's size. Site 0 is none. */
  async run(pixels, seed = 0, site = 0) {
    const { size, sites } = this.manifest;
    const inputs = {
      photo: new Tensor(pixels, [1, size, size, 3]),
      seed: new Tensor(Int32Array.of(seed), [1]),
      ...(sites.length ? { site: new Tensor(Int32Array.of(site), [1]) } : {}),
    };
    let outputs = {};
    try {
      outputs = await this.compiled.run(inputs);
      const copies = Object.entries(outputs).map(([name, value]) => [name, value.toTypedArray().slice()]);
      return Object.fromEntries(copies);
    } finally {
      for (const tensor of [...Object.values(inputs), ...Object.values(outputs)]) tensor.delete();
    }
  }

  /** Returns a row as `edgebayes bench --json` gives it. */
  async time(runs = 20) {
    const { size, samples, precision, file } = this.manifest;
    const pixels = Uint8Array.from({ length: size * size * 3 }, () => Math.random() * 256);
    const times = [];
    for (let run = -2; run < runs; run++) {
      await new Promise((resolve) => setTimeout(resolve));
      const start = performance.now();
      await this.run(pixels);
      if (run >= 0) times.push(performance.now() - start);
    }
    times.sort((a, b) => a - b);
    const [median_ms, p95_ms] = [0.5, 0.95].map((share) => times[Math.round(share * (runs - 1))]);
    return { model: file, precision, size, bytes: this.bytes, threads: 1, samples, median_ms, p95_ms, runs };
  }
}

async function load() {
  const manifests = await (await fetch("models.json")).json();
  await loadLiteRt("litert/");
  const loaded = [];
  for (const manifest of manifests) {
    const content = new Uint8Array(await (await fetch(manifest.file)).arrayBuffer());
    const compiled = await loadAndCompile(content, { accelerator: "wasm" });
    loaded.push(new Model(manifest, compiled, content.length));
  }
  return loaded;
}

export const models = load();
