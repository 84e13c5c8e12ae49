import { effect } from "@preact/signals";
import { render } from "preact";
import { connect, hello, isLive, viewProblem } from "./state/bridge.js";
import { importFiles } from "./state/importing.js";
import { complain } from "./state/notices.js";
import { options, painted, pose } from "./state/picture.js";
import { isUnsaved } from "./state/saving.js";
import { isFlying, startingPose } from "./state/steering.js";
import { App } from "./ui/app.js";
import { runShortcut } from "./ui/commands.js";
import { html } from "./ui/html.js";
import { releaseKeys, steerByKey } from "./ui/navigation.js";
import { inPicture } from "./ui/pointer.js";

// Only the first hello sets the view. After a lost connection the page carries on as it was.
effect(function () {
  if (!hello.value) return;
  [pose.value, options.value, isFlying.value] = [startingPose(hello.value), hello.value.options, hello.value.start.fly];
  this.dispose();
});

effect(() => {
  if (hello.value) document.title = `${isUnsaved.value ? "• " : ""}${hello.value.title} – Oriel`;
});

// Before the first frame the picture's place has the cause, and during an outage the banner does.
viewProblem.subscribe((problem) => problem && painted.value && isLive.value && complain(problem.message));

addEventListener("keydown", runShortcut);
addEventListener("keydown", steerByKey);
addEventListener("keyup", steerByKey);
addEventListener("blur", releaseKeys);
addEventListener("beforeunload", (event) => isUnsaved.value && event.preventDefault());
addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  const isOnPicture = event.target instanceof Element && event.target.closest("main");
  void importFiles([...event.dataTransfer.files], isOnPicture ? inPicture(event) : undefined);
});

render(html`<${App} />`, document.body);
connect(null);
