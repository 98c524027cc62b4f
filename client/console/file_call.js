// Calls under /csv, whose body is a file, with their progress on the page.
"use strict";

function errorOfReply(status, text) {
  try {
    const {code, message, details} = JSON.parse(text);
    if (message) return new CallError(code, message, details);
  } catch {
    // It is a proxy's own page.
  }
  const causes = {413: "the file is larger than it allows", 504: "the call took longer than it waits"};
  return new CallError("unavailable", `A proxy before the server answered ${status}${causes[status] ? `: ${causes[status]}` : ""}.`);
}

// Gives {body, header(name)}, where the body is a Blob. `query` is a list of [name, value], and
// sent(share) follows the upload, which fetch cannot do.
async function postFile(path, query, file, {signal, headers = {}, sent = () => {}}) {
  signal.throwIfAborted();
  const request = Object.assign(new XMLHttpRequest(), {responseType: "blob"});
  request.open("POST", serverUrl(`csv/${path}?${new URLSearchParams(query)}`));
  for (const header of Object.entries({"Content-Type": "application/octet-stream", ...tokenHeader(), ...headers})) request.setRequestHeader(...header);
  request.upload.onprogress = ({loaded, total}) => sent(loaded / (total || 1));
  const stop = () => request.abort();
  signal.addEventListener("abort", stop);
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(file);
  });
  signal.removeEventListener("abort", stop);
  signal.throwIfAborted();
  if (request.status === 0) {
    throw new CallError("unavailable", "The server does not answer, or the file has changed since you gave it. If it has, give it again.");
  }
  if (request.status !== 200) throw errorOfReply(request.status, await request.response.text());
  return {body: request.response, header: (name) => request.getResponseHeader(name)};
}

const jsonOf = async ({body}) => JSON.parse(await body.text());

// Gives run(work, refused), which does one piece of work at a time, with a meter and a Cancel button in
// `holder`. work({signal, sent, report}) tells of itself by report(text, share). Leaving the screen cancels it.
function fileWorker(holder) {
  const screen = screenCalls.signal;
  let running = new AbortController();
  screen.addEventListener("abort", () => running.abort());
  return async (work, refused) => {
    running.abort();
    const own = running = new AbortController();
    const [text, meter] = [Object.assign(element("span"), {role: "status"}), Object.assign(element("progress"), {ariaLabel: "Progress"})];
    const cancel = button("Cancel", () => {
      own.abort();
      holder.replaceChildren(Object.assign(element("p", "Cancelled.", "hint"), {role: "status"}));
    });
    const line = element("div", [text, meter, cancel], "controls progress");
    holder.replaceChildren(line);
    holder.scrollIntoView({block: "nearest"});
    const report = (words, share) => {
      if (text.textContent !== words) text.textContent = words;
      if (share === undefined) meter.removeAttribute("value");
      else meter.value = share;
    };
    const sent = (share) => share < 1 ? report("Sending the file", share) : report("Reading the file");
    sent(0);
    try {
      await work({signal: own.signal, sent, report});
    } catch (error) {
      if (own.signal.aborted) return;
      if (error.code === "unauthenticated") return showScreen();
      if (!(error instanceof CallError)) reportError(error);
      refused(error);
    } finally {
      line.remove();
      own.abort();
    }
  };
}
