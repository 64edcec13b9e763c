// Every page works without this. A control's code is fetched only by the pages that have one.
import { followLive } from "./live";

for (const button of document.querySelectorAll<HTMLButtonElement>("button[data-confirm]")) {
  button.addEventListener("click", (event) => {
    if (!confirm(button.dataset.confirm)) event.preventDefault();
  });
}

void followLive();
