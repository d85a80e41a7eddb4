// Behaviour that every page shares, driven by data- attributes because the CSP allows no inline script.
"use strict";
{
  const $ = (selector, root = document) => root.querySelector(selector);
  const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
  const on = (type, selector, handle, capture = false) =>
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) handle(element, event);
    }, capture);

  let toastTimer;
  function toast(text) {
    $("#toast").textContent = text;
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => ($("#toast").textContent = ""), 2500);
  }

  // Dialogs: whatever is swapped into #dialog is shown.
  // The browser cannot give the focus back to a button that was disabled while it waited, or whose menu has closed.
  let opener;
  on("htmx:beforeRequest", "body", (_, { detail }) => {
    if (detail.target !== $("#dialog") || detail.target.open) return;
    opener = detail.elt.closest("details.menu")?.firstElementChild ?? document.activeElement;
  });
  on("htmx:afterSwap", "#dialog", (dialog) => dialog.open || dialog.showModal());
  // If the browser blocks this as a pop-up, the link is still there.
  on("htmx:afterSettle", "#dialog", (dialog) => $("[data-open-at-once]", dialog)?.click());
  on("click", "[data-close]", () => $("#dialog").close());
  on("close", "#dialog", (dialog) => ($("[data-reload]", dialog) ? location.reload() : opener?.focus()), true);
  on("click", "[data-dismiss]", (button) => button.parentElement.remove());
  on("htmx:sendError", "body", (body, event) => event.target.dataset.tick || toast(body.dataset.offline));
  on("htmx:responseError", "body", (body) => toast(body.dataset.failed));

  on("click", "[data-copy], [data-copy-from]", async (button) => {
    const source = button.dataset.copyFrom && $(button.dataset.copyFrom);
    const text = source ? source.value ?? source.textContent : button.dataset.copy;
    if (navigator.clipboard) {
      await navigator.clipboard.writeText(text);
    } else {
      // Browsers offer the clipboard object only on localhost and HTTPS.
      document.addEventListener("copy", (event) => {
        event.clipboardData.setData("text/plain", text);
        event.preventDefault();
      }, { once: true });
      document.execCommand("copy");
    }
    if (!button.closest("dialog")) return toast(document.body.dataset.copied);
    const label = button.textContent;
    button.textContent = document.body.dataset.copied;
    setTimeout(() => (button.textContent = label), 1500);
  });

  // Menus are <details>; a right click opens the row's own.
  const closeMenus = (except) => $$("details.menu[open]").forEach((menu) => menu === except || (menu.open = false));
  document.addEventListener("click", ({ target }) => {
    closeMenus(target.closest(".menu-items :is(a, button)") ? null : target.closest("details.menu"));
  });
  document.addEventListener("keyup", ({ key, target }) => key === "Tab" && closeMenus(target.closest("details.menu")));
  on("toggle", "details.menu", (menu) => {
    if (!menu.open) return;
    closeMenus(menu);
    if (menu.closest("tr, .file")) menu.classList.toggle("up", menu.getBoundingClientRect().top > innerHeight * 0.6);
    menu.dispatchEvent(new Event("opened"));
  }, true);
  on("contextmenu", "tr, .file", (row, event) => {
    const menu = $("details.menu", row);
    if (!menu || event.target.closest("a") || !getSelection().isCollapsed) return;
    event.preventDefault();
    menu.open = true;
    $("summary", menu).focus();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      $("details.menu[open] > summary")?.focus();
      closeMenus();
    } else if (event.key === "/" && !event.target.matches("input, textarea, select")) {
      event.preventDefault();
      // A narrow window has no search box in its top bar.
      const box = $("[data-slash]");
      if (box?.offsetParent) box.focus();
      else if (box) location.assign(box.form.action);
    }
  });

  // Selection: a [data-selection] shows its [data-bulk] bar while any named box is ticked.
  const boxes = (root) => $$("input[type=checkbox][name]", root).filter((box) => !box.closest("[data-bulk]"));
  function countSelection(form) {
    const count = new Set(boxes(form).filter((box) => box.checked).map((box) => box.value)).size;
    const everything = $("[data-total]", form);
    if (everything && !count) everything.checked = false;
    $$("[data-count]", form).forEach((label) => (label.textContent = everything?.checked ? everything.dataset.total : count));
    $$("[data-bulk]", form).forEach((bar) => (bar.hidden = !count));
  }
  on("change", "[data-selection]", (form, { target }) => {
    const tick = (list) => list.forEach((box) => (box.checked = target.checked));
    if (target.matches("[data-select-all]")) tick(boxes(target.closest("table, [data-select-scope], form")));
    else if (target.matches("[data-total]")) tick(boxes(form));
    else if (target.type === "checkbox") tick(boxes(form).filter((box) => box.name === target.name && box.value === target.value));
    if (target.type === "checkbox" && !target.checked) $$("[data-total]", form).forEach((box) => (box.checked = false));
    countSelection(form);
  });
  on("click", "[data-select-matching]", (button) => {
    $$(button.dataset.selectMatching, button.form).forEach((box) => (box.checked = true));
    countSelection(button.form);
  });
  on("click", "[data-select-none]", ({ form }) => {
    const ticked = $$("input[type=checkbox]:checked", form);
    ticked.forEach((box) => (box.checked = false));
    countSelection(form);
    ticked[0].focus({ preventScroll: true });
  });
  // The bar comes after every row, which is a long way by Tab. Left alone, Enter would submit the form's first action.
  on("keydown", "[data-selection] input[type=checkbox]", ({ form }, event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    $("[data-bulk] button", form)?.focus();
  });
  // A click with Shift held does the same to every box since the last one clicked.
  let lastBox;
  on("click", "[data-selection] input[type=checkbox][name]", (box, { shiftKey }) => {
    const all = boxes(box.form);
    const [from, to] = [all.indexOf(lastBox), all.indexOf(box)].sort((a, b) => a - b);
    if (shiftKey && from >= 0) all.slice(from, to + 1).filter((each) => each.offsetParent).forEach((each) => (each.checked = box.checked));
    lastBox = box;
  });
  on("recount", "[data-selection]", countSelection);
  addEventListener("pageshow", () => $$("[data-selection]").forEach(countSelection));

  on("click", "[data-fold]", (button) => {
    const list = $(":scope > ul", button.closest("li"));
    list.hidden = !list.hidden;
    button.setAttribute("aria-expanded", !list.hidden);
  });

  // Filters keep the address short enough to share.
  on("htmx:configRequest", "form[data-skip-empty]", (_, { detail }) => {
    for (const [name, value] of [...detail.formData]) if (value === "") detail.formData.delete(name);
  });

  // Polling: [data-tick] gets a tick every so many seconds, while the tab is in view.
  let seconds = 0;
  setInterval(() => {
    seconds += 1;
    if (document.hidden) return;
    $$("[data-tick]").forEach((element) => {
      if (seconds % element.dataset.tick === 0 && !element.contains(document.activeElement)) htmx.trigger(element, "tick");
    });
  }, 1000);

  // The page is told when the mirror changes. A list then follows it, unless that would close or move what is in use.
  const redraw = (list) => htmx.ajax("GET", location.href, { source: list, target: list, select: `#${list.id}`, swap: "outerHTML" });
  let told = $("#status")?.dataset.revision;
  let drawn = told;
  on("htmx:afterSettle", "#status", ({ dataset: { revision } }) => {
    if (revision !== told) document.dispatchEvent(new Event("mirror-changed"));
    told = revision;
    const list = $("[data-follows-mirror]");
    if (!list || revision === drawn) return;
    // htmx gives the focus back only to an element with an id.
    if ($(".menu[open], .group, #carried[open], :focus-visible:not([id])", list) || $("#dialog").open) return;
    drawn = revision;
    redraw(list);
  });
  on("redraw", "[data-follows-mirror]", redraw);
}
