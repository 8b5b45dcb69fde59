// The screen: what each control does.
import { models as loading } from "./model.js";
import { readPhoto } from "./photo.js";
import { drawLegend, drawPicture, sheet } from "./picture.js";
import { screen, typeLines, verdictOf } from "./result.js";

const $ = (id) => document.getElementById(id);
let models, shown, timing;
let work = Promise.resolve();

/** One job at a time, so that a slow photo's result never lands on a later photo. */
function inTurn(job) {
  work = work.then(job).catch((error) => fail("Something went wrong", `Reload the page. ${error.message}`));
}

function tell({ kind = "plain", sign = "", heading, lines = [] }) {
  $("verdict").dataset.kind = kind;
  $("sign").textContent = sign;
  $("heading").textContent = heading;
  $("advice").textContent = lines.join("\n");
}

function clear() {
  shown = undefined;
  $("result").hidden = $("saving").hidden = true;
}

function fail(heading, advice) {
  clear();
  tell({ kind: "retake", sign: "×", heading, lines: [advice] });
}

async function open(file) {
  clear();
  tell({ heading: "Working…" });
  const side = Math.max(...models.map((model) => model.manifest.size));
  const photo = await readPhoto(file, side).catch(() => undefined);
  if (photo) await show({ ...photo, name: file.name });
  else fail("This file cannot be read", "Take the photo again, or pick a JPEG or PNG.");
}

async function show(photo) {
  shown = { photo, ...(await screen(models, photo, Number($("site").value))) };
  const { record, maps } = shown;
  tell(verdictOf(record));
  const items = typeLines(record).map(({ text, possible }) =>
    Object.assign(document.createElement("li"), { textContent: text, className: possible ? "possible" : "" }),
  );
  $("types").replaceChildren(...items);
  $("legend").hidden = $("overlay-row").hidden = !maps || record.unfit;
  $("overlay").checked = true;
  $("take").textContent = record.unfit ? "Retake photo" : "Take photo";
  $("result").hidden = $("saving").hidden = false;
  redraw();
  scrollTo(0, 0);
}

function redraw() {
  drawPicture($("picture"), shown.photo, !shown.record.unfit && $("overlay").checked && shown.maps);
}

function download(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

const asJson = (content) => new Blob([JSON.stringify(content)], { type: "application/json" });
const stem = () => shown.photo.name.replace(/\.\w+$/, "");

function savePicture() {
  const { record } = shown;
  const { heading, lines } = verdictOf(record);
  const site = record.site ? [`Site: ${record.site}`] : [];
  const synthetic = record.synthetic_model ? ["Model trained on synthetic photos"] : [];
  const text = [heading, ...lines, ...site, ...typeLines(record).map((line) => line.text), ...synthetic];
  const name = `${stem()}.result.png`;
  $("overlay").checked = true;
  redraw();
  sheet(text, [$("picture"), $("legend")].filter((each) => !each.hidden)).toBlob((blob) => download(blob, name));
}

async function time() {
  $("timing").textContent = "Timing…";
  const results = [];
  for (const model of models) results.push(await model.time());
  const machine = { cpu: navigator.userAgent.match(/\((.*?)\)/)?.[1] ?? "", interpreter: "LiteRT.js" };
  timing = { machine, results };
  const line = (row) => `${row.model}: ${row.median_ms.toFixed(0)} ms for ${row.samples} samples.`;
  $("timing").textContent = results.map(line).join(" ");
  $("save-timing").disabled = false;
}

async function keepForOffline() {
  $("offline").textContent = "Needs a connection";
  if (!navigator.serviceWorker) return; // Browsers allow one only over HTTPS.
  await navigator.serviceWorker.register("worker.js");
  await navigator.serviceWorker.ready;
  $("offline").textContent = "✓ Works offline";
  navigator.storage?.persist?.();
}

for (const [button, input] of [["take", "camera"], ["pick", "file"]]) {
  $(button).onclick = () => $(input).click();
  $(input).onchange = ({ target }) => {
    const [file] = target.files;
    target.value = ""; // The same file can then be picked again.
    if (file) inTurn(() => open(file));
  };
}
$("site").onchange = () => inTurn(() => shown && show(shown.photo));
$("overlay").onchange = redraw;
$("save-picture").onclick = savePicture;
$("save-record").onclick = () => download(asJson({ photo: shown.photo.name, ...shown.record }), `${stem()}.json`);
$("time").onclick = () => inTurn(time);
$("save-timing").onclick = () => download(asJson(timing), "bench-phone.json");
drawLegend($("legend"));

inTurn(async () => {
  models = await loading;
  const sites = models.flatMap((model) => model.manifest.sites);
  $("site").append(...sites.map((site, place) => new Option(site, place + 1)));
  $("site-row").hidden = !sites.length;
  $("synthetic").hidden = !models.some((model) => model.manifest.synthetic);
  $("take").disabled = $("pick").disabled = $("time").disabled = false;
  tell({ heading: "Take or pick a photo", lines: ["Hold still, in even light, with the area filling the picture."] });
  keepForOffline().catch(console.warn);
});
