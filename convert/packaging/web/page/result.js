// From the models' outputs to one record, with the keys of results.jsonl, and to words.
import { squarePixels } from "./photo.js";

const share = (values, test) => values.filter(test).length / values.length;
const percent = (value) => (value > 0.99 ? "over 99%" : value < 0.01 ? "under 1%" : `${Math.round(100 * value)}%`);
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

/** Returns the record, and the segmenter's maps if there is one. */
export async function screen(models, photo, site) {
  const record = { width: photo.width, height: photo.height, seed: 0 };
  const verdicts = [];
  let maps;
  for (const model of models) {
    const { task, size, samples, reasons } = model.manifest;
    const outputs = await model.run(squarePixels(photo, size), record.seed, site);
    if (task === "segmentation") {
      maps = outputs;
      record.lesion_fraction = share(outputs.probability, (value) => value > 0.5);
    } else {
      Object.assign(record, typeOf(model.manifest, outputs, site));
    }
    record.samples ??= samples;
    const names = { "{label}": ruledOut(model.manifest, outputs), "{site}": record.site };
    const given = reasons.filter((_, i) => outputs.reasons[i]);
    if (task !== "segmentation") record.site_in_doubt = given.some((text) => text.includes("{site}"));
    const worded = given.map((text) => text.replace(/{\w+}/g, (key) => names[key]));
    verdicts.push({ unfit: outputs.unfit[0] > 0, confidence: outputs.confidence[0], reasons: worded });
  }
  record.unfit = verdicts.some((each) => each.unfit);
  if ("label" in record) withholdType(record);
  record.reasons = [...new Set(verdicts.flatMap((each) => (each.unfit === record.unfit ? each.reasons : [])))];
  record.needs_review = record.reasons.length > 0;
  record.confidence = Math.min(...verdicts.map((each) => each.confidence));
  record.synthetic_model = models.some((model) => model.manifest.synthetic);
  return { record, maps };
}

/** Returns what to tell the user. The sign and the heading each carry the whole meaning. */
export function verdictOf(record) {
  const reasons = record.reasons.map(sentence);
  if (record.unfit) {
    const tip = "Hold still, in even light, with the area filling the picture.";
    return { kind: "retake", sign: "↻", heading: "Retake the photo", lines: [...reasons, tip] };
  }
  const found = [];
  if ("lesion_fraction" in record) found.push(record.lesion_fraction ? "Lesion outlined" : "No lesion outlined");
  if (record.label) found.push(`Likeliest type: ${record.label}`);
  if (record.needs_review) {
    return { kind: "review", sign: "!", heading: "A clinician must look", lines: reasons };
  }
  const lines = [...found.slice(1).map(sentence), "No review flag. It can still be wrong."];
  return { kind: "plain", sign: "i", heading: found[0], lines };
}

/** Returns a line for each of the likeliest types. */
export function typeLines(record) {
  const likeliest = Object.entries(record.probabilities ?? {}).sort((a, b) => b[1] - a[1]);
  return likeliest
    .map(([label, value]) => ({ label, value, possible: record.label_set.includes(label) }))
    .filter(({ value, possible }, place) => possible || (place < 3 && value > 0))
    .map(({ label, value, possible }) => ({
      possible,
      text: `${label}: ${percent(value)}${possible ? " (possible)" : ""}`,
    }));
}

/** An unfit photo supports no type, and a wrong site would make an unlikely one look certain. */
function withholdType(record) {
  record.type_withheld = record.unfit || record.site_in_doubt;
  if (record.type_withheld) record.label = record.label_set = record.probabilities = record.photo_label = null;
}

function typeOf({ labels, sites, coverage }, outputs, site) {
  const byLikelihood = (values) => [...labels.keys()].sort((a, b) => values[b] - values[a]);
  const order = byLikelihood(outputs.probabilities);
  return {
    label: labels[order[0]],
    label_set: order.filter((i) => outputs.label_set[i]).map((i) => labels[i]),
    probabilities: Object.fromEntries(order.map((i) => [labels[i], outputs.probabilities[i]])),
    photo_label: labels[byLikelihood(outputs.photo_probabilities)[0]],
    site: sites[site - 1] ?? null,
    entropy: outputs.entropy[0],
    mutual_information: outputs.mutual_information[0],
    coverage,
  };
}

/** Returns the likeliest of the labels that the site rules out. */
function ruledOut({ labels }, { probabilities, photo_probabilities: alone }) {
  const places = [...labels.keys()].filter((i) => probabilities?.[i] === 0);
  return labels[places.sort((a, b) => alone[b] - alone[a])[0]];
}
