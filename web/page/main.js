import { load } from "../model/load.js";
import { View, wholeSelection } from "../model/view.js";

load().then(({ facts, recording }) => {
  if (!recording || !facts.profile) return;
  document.body.textContent = `${new View(recording, wholeSelection(facts.profile)).samples} samples`;
});
