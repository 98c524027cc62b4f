// A file that is dropped on the page, or picked.
"use strict";

let dropHandler = null;
let carriedFile = null;

const stemOf = (fileName) => fileName.replace(/(\.\w+)?(\.gz)?$/, "");

// take(file) gets a file that is dropped anywhere on this screen.
const takeDrops = (take) => dropHandler = take;

// A dropped file leads to another screen, whose drop zone takes it.
function carryDropsTo(address) {
  takeDrops((file) => {
    carriedFile = file;
    location.hash = address;
  });
}

function drawDropZone(parent, text, take) {
  const picker = Object.assign(element("input"), {id: "file", type: "file"});
  const status = element("b", text);
  const help = element("span", "Drop it anywhere on this page, or press here to pick it.");
  add(parent, "label", [status, help, picker], "drop");
  const taken = (file) => {
    status.textContent = `${shorten(file.name, 80)}, ${counted(file.size, "byte")}`;
    help.textContent = "Drop or pick another file to replace it.";
    take(file);
  };
  picker.onchange = () => {
    const [file] = picker.files;
    // So that a corrected file of the same name can be picked again.
    picker.value = "";
    if (file) taken(file);
  };
  takeDrops(taken);
  const carried = carriedFile;
  carriedFile = null;
  // The rest of the screen is drawn first.
  if (carried) queueMicrotask(() => taken(carried));
}

// Left alone, the browser would open a dropped file in place of the console.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    event.dataTransfer.dropEffect = dropHandler ? "copy" : "none";
    document.body.classList.toggle("dropping", type === "dragover" && dropHandler !== null);
    if (type === "drop" && event.dataTransfer.files.length > 0) dropHandler?.(event.dataTransfer.files[0]);
  });
}
