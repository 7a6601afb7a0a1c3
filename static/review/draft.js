// Saves the form as it is filled in. Each save also renews the reviewer's hold on the sample.

const PAUSE = 500;
const RETRY = 5000;
const RENEWAL = 5 * 60 * 1000;

export function keepDraft(form) {
  const status = document.getElementById("saved");
  const problem = document.getElementById("problem");
  // What the server has not confirmed waits in the tab, so that a reload at any moment loses nothing.
  const key = `unsaved ${form.dataset.draft} ${form.dataset.reviewer}`;
  let timer;
  let saving = false;
  let submitted = false;
  let present = false;

  function answers() {
    const values = new URLSearchParams(new FormData(form));
    values.delete("csrfmiddlewaretoken");
    return values.toString();
  }

  function restore(values) {
    for (const input of form.querySelectorAll("[name]:not([name=csrfmiddlewaretoken])")) {
      const value = values.get(input.name);
      if (input.matches("[type=radio], [type=checkbox]")) input.checked = value === input.value;
      else input.value = value ?? "";
    }
  }

  function saveIn(delay) {
    clearTimeout(timer);
    timer = setTimeout(save, delay);
  }

  function giveUp(text) {
    status.textContent = "Not saved";
    problem.textContent = text;
    problem.hidden = false;
  }

  async function save() {
    if (submitted) return;
    // One at a time, or an older draft could overtake a newer one.
    if (saving) return saveIn(PAUSE);
    saving = true;
    const sent = answers();
    const body = new URLSearchParams(new FormData(form));
    const request = fetch(form.dataset.draft, { method: "POST", body, redirect: "manual" });
    const response = await request.catch(() => null);
    saving = false;
    if (submitted) return;
    if (response?.status === 204) {
      if (sessionStorage.getItem(key) !== sent) return;
      sessionStorage.removeItem(key);
      status.textContent = "Draft saved";
    } else if (response?.status === 409) {
      giveUp("This sample is no longer yours to review. Skip to the next one.");
    } else if (response?.type === "opaqueredirect" || response?.status === 403) {
      giveUp("You are logged out. Reload and log in: your draft is kept in this tab.");
    } else {
      status.textContent = "Not saved yet";
      saveIn(RETRY);
    }
  }

  function changed() {
    sessionStorage.setItem(key, answers());
    status.textContent = "Saving…";
    saveIn(PAUSE);
  }

  if (sessionStorage.getItem(key)) {
    restore(new URLSearchParams(sessionStorage.getItem(key)));
    changed();
  }
  form.addEventListener("input", ({ target }) => target.name && changed());
  form.addEventListener("submit", (event) => {
    if (submitted) event.preventDefault();
    submitted = true;
    // If the request never arrives, the form must not stay locked.
    setTimeout(() => (submitted = false), RETRY);
    clearTimeout(timer);
  });

  // Reading is work too; but a tab that nobody looks at lets its sample go.
  for (const type of ["pointermove", "keydown", "scroll"]) {
    addEventListener(type, () => (present = true), { capture: true, passive: true });
  }
  setInterval(() => {
    if (present) save();
    present = false;
  }, RENEWAL);
}
