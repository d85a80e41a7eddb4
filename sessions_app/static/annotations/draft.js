// An unsaved note outlives Back, a reload and a lost login. It is kept with the version that it was based on,
// so that saving it later cannot silently replace a newer note.
"use strict";
{
  // Each tab keeps its own draft. The latest is also kept for other tabs, since a login link opens a new one.
  const stores = [sessionStorage, localStorage];
  const keyOf = (form) => `dshadmin-note:${form.dataset.draft}`;
  const noteForm = () => document.querySelector("form[data-draft]");
  const isUnsaved = (form) => form.elements.text.value.trim() !== form.dataset.saved;

  function keep(form) {
    const { text, version } = form.elements;
    const key = keyOf(form);
    if (isUnsaved(form)) {
      // Only the form that shows a conflict may save over the other note. Anywhere else, the draft must be warned again.
      const draft = JSON.stringify({ text: text.value, version: form.dataset.refusedVersion ?? version.value });
      stores.forEach((store) => store.setItem(key, draft));
    } else {
      // What another tab is still writing stays.
      const mine = sessionStorage.getItem(key);
      stores.filter((store) => store.getItem(key) === mine).forEach((store) => store.removeItem(key));
    }
    form.querySelector("[data-unsaved]").hidden = !isUnsaved(form);
  }

  function show(form, text) {
    form.elements.text.value = text;
    keep(form);
    form.closest("details").open = isUnsaved(form);
  }

  function restore(form) {
    const stored = sessionStorage.getItem(keyOf(form)) ?? localStorage.getItem(keyOf(form));
    if (!stored) return;
    sessionStorage.setItem(keyOf(form), stored);
    const draft = JSON.parse(stored);
    if (draft.text.trim() !== form.dataset.saved) form.elements.version.value = draft.version;
    form.classList.toggle("restored", draft.text.trim() !== form.dataset.saved);
    show(form, draft.text);
  }

  document.addEventListener("input", ({ target }) => target.form?.dataset.draft && keep(target.form));
  document.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-discard]")) return;
    target.form.elements.version.value = target.form.dataset.version;
    delete target.form.dataset.refusedVersion;
    target.closest("#note").querySelector(".conflict")?.remove();
    show(target.form, target.form.dataset.saved);
  });

  // A save is answered with a new form. Whatever was typed while it was under way goes on in that.
  let typedSince;
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (detail.target.id !== "note") return;
    const typed = noteForm().elements.text.value;
    typedSince = typed === detail.requestConfig.formData.get("text") ? null : typed;
  });
  document.addEventListener("htmx:afterSwap", ({ target }) => {
    if (target.id === "note" && noteForm()) show(noteForm(), typedSince ?? noteForm().elements.text.value);
  });

  restore(noteForm());
}
