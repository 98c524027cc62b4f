// Draws the screen that the address names.
"use strict";

function drawTrail({name, version}) {
  const steps = [link("Models", "#/")];
  if (name) steps.push(link(name, addressOf(name)));
  if (version) steps.push(link(/^\d+$/.test(version) ? `Version ${version}` : version, addressOf(name, version)));
  document.getElementById("trail").replaceChildren(...steps);
}

function showFailure(main, error) {
  clear(main);
  if (error.code === "unauthenticated" && !error.message.includes("certificate")) return showTokenForm(main);
  heading(main, error.code === "not_found" ? "Not found" : "This page cannot be shown");
  drawError(main, error.message);
  add(main, "div", [button("Try again", () => showScreen()), link("All models", "#/")], "controls");
  if (!(error instanceof CallError)) reportError(error);
}

async function showScreen() {
  const main = document.querySelector("main");
  const address = currentAddress();
  const {section, name, version, tab} = address;
  const focused = document.activeElement?.id;
  abandonCalls();
  takeDrops(null);
  clear(main);
  main.ariaBusy = true;
  drawTrail(address);
  try {
    if (section === "train") await showTraining(main);
    else if (version) await showVersion(main, name, version, tab);
    else if (name) await showModel(main, name);
    else await showModels(main);
  } catch (error) {
    if (error.name === "AbortError") return;
    showFailure(main, error);
  }
  document.getElementById("forget").hidden = storedToken() === null;
  // The keyboard stays on the control that drew this screen, if that is still there.
  const wanted = document.getElementById("token") ?? main.querySelector(`[id="${focused}"]`) ?? main.querySelector("h1");
  wanted.focus({preventScroll: true});
  if (history.state?.scrolled) scrollTo(0, history.state.scrolled);
  main.ariaBusy = false;
}

document.getElementById("forget").onclick = forgetToken;
// The browser would restore the place before the screen is drawn.
history.scrollRestoration = "manual";
addEventListener("click", ({target}) => target.closest("a") && history.replaceState({scrolled: scrollY}, ""));
addEventListener("hashchange", showScreen);
showScreen();
