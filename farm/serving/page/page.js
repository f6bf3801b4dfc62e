const element = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
const degrees = (angle, sides) => `${Math.abs(angle).toFixed(2)}° ${sides[Number(angle < 0)]}`;
const about = await (await fetch("/about")).json();
const { megabytes, seconds } = about.limits;

element("about").textContent = about.dialects.length
  ? `This classifier knows ${about.dialects.join(", ")}. Its probabilities take them all to be equally likely beforehand.`
  : "This model places a speaker on the map, always in or near the area that it was trained on.";
element("synthetic").hidden = !about.synthetic;
element("word-choice").hidden = about.words.length < 2;
element("word").append(...about.words.map((word) => new Option(word, word)));
element("limits").textContent =
  `Up to ${megabytes} MB and ${seconds / 60} minutes at a time. The audio stays on this computer, and is not kept.`;

function say(text, isError = false) {
  element("status").textContent = text;
  element("status").className = isError ? "error" : "";
}

function row(dialect, probability) {
  const [line, name, bar] = ["tr", "th", "progress"].map((tag) => document.createElement(tag));
  name.textContent = dialect;
  bar.value = probability;
  line.append(name);
  line.insertCell().append(bar);
  line.insertCell().textContent = percent(probability);
  return line;
}

function show(answer, audio) {
  const place = answer.map
    && `Near ${degrees(answer.predicted_latitude, "NS")}, ${degrees(answer.predicted_longitude, "EW")}, `
    + `probably within ${Math.round(answer.radius_km)} km`;
  element("verdict").textContent = answer.predicted || place || "No answer";
  element("reason").textContent = answer.reason && `The reason: ${answer.reason}.`;
  const scored = Object.entries(answer.probabilities ?? {}).filter(([, share]) => share !== null);
  element("probabilities").replaceChildren(...scored.sort((a, b) => b[1] - a[1]).map((own) => row(...own)));
  element("map").innerHTML = answer.map ?? ""; // drawn by the server, which escapes its labels
  URL.revokeObjectURL(element("player").src);
  element("player").src = URL.createObjectURL(audio);
  element("answer").hidden = false;
  element("answer").scrollIntoView({ block: "nearest" });
}

let newest = 0;

async function send(files, query = "") {
  if (!files.length) return;
  const request = ++newest;
  element("answer").hidden = true;
  if (files.reduce((total, file) => total + file.size, 0) > megabytes * 1e6) {
    return say(`That is over ${megabytes} MB. Choose a shorter recording.`, true);
  }
  say("Listening…");
  const body = new FormData();
  files.forEach((file) => body.append("audio", file));
  body.append("word", element("word").value);
  let answer;
  try {
    answer = await (await fetch(`/predict${query}`, { method: "POST", body })).json();
  } catch {
    answer = { error: "The server does not answer. Is `farm serve` still running?" };
  }
  if (request !== newest) return;
  say(answer.error ?? "", Boolean(answer.error));
  if (!answer.error) show(answer, files[0]);
}

element("files").onchange = ({ target }) => {
  send([...target.files]);
  target.value = ""; // so that the same file can be sent again, as another word
};
document.ondragover = (event) => {
  event.preventDefault();
  element("drop").classList.add("over");
};
document.ondragleave = () => element("drop").classList.remove("over");
document.ondrop = (event) => {
  event.preventDefault();
  element("drop").classList.remove("over");
  send([...event.dataTransfer.files]);
};

let recorder = null;

element("record").onclick = async () => {
  if (recorder) return recorder.stop();
  if (about.words.length > 1 && !element("word").value) {
    return say("First choose the word that you will say.", true);
  }
  // A browser's own cleaning would change the very sounds that tell the dialect.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  let stream;
  try {
    stream = await navigator.mediaDevices.getUserMedia({ audio });
  } catch {
    return say("The browser gives no microphone. Allow it, or drop a recording instead.", true);
  }
  const parts = [];
  const timer = setTimeout(() => recorder.stop(), (seconds - 2) * 1000);
  recorder = new MediaRecorder(stream, { audioBitsPerSecond: 128000 });
  recorder.ondataavailable = ({ data }) => parts.push(data);
  recorder.onstop = () => {
    clearTimeout(timer);
    stream.getTracks().forEach((track) => track.stop());
    recorder = null;
    element("record").textContent = "Record";
    send([new File(parts, "the recording")], "?uncut");
  };
  recorder.start();
  element("record").textContent = "Stop";
  say("Recording…");
};
document.body.dataset.ready = "";
