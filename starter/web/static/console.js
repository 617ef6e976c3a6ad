// Every page works without this script. It adds the live check of fixes, and a few conveniences.
"use strict";

for (const button of document.querySelectorAll("[data-back]")) {
  button.hidden = history.length < 2;
  button.addEventListener("click", () => history.back());
}

for (const input of document.querySelectorAll("[data-max-bytes]")) {
  input.addEventListener("change", () => {
    const isTooLarge = input.files[0]?.size > Number(input.dataset.maxBytes);
    input.setCustomValidity(isTooLarge ? "This file is larger than the limit." : "");
    input.reportValidity();
  });
}

const selectAll = document.getElementById("select-all");
if (selectAll) enableRejectForm(selectAll.form);

function enableRejectForm(form) {
  const checkDelayMilliseconds = 150;
  const checkboxes = [...form.querySelectorAll("[name=id]")];

  function updateToolbar() {
    const selectedCount = checkboxes.filter((checkbox) => checkbox.checked).length;
    selectAll.checked = selectedCount === checkboxes.length;
    document.getElementById("selection").textContent = `${selectedCount} selected`;
    for (const button of form.querySelectorAll("button")) button.disabled = selectedCount === 0;
  }

  // checkRow asks the server whether one row passes with its present cells.
  async function checkRow(row, signal) {
    const id = row.querySelector("[name=id]").value;
    const body = new URLSearchParams({ id });
    for (const field of row.querySelectorAll(".fields [name]")) body.set(field.name, field.value);
    let problem = "It cannot be checked now. Load the page again.";
    try {
      const response = await fetch(form.dataset.check, { method: "POST", body, signal });
      problem = (await response.json())[id];
    } catch {
      if (signal.aborted) return;
    }
    const output = row.querySelector("output");
    output.textContent = problem || "Passes";
    output.className = problem ? "problem" : "passes";
  }

  for (const checkbox of checkboxes) {
    const row = checkbox.closest("li");
    let timer, controller;
    row.querySelector(".fields").addEventListener("input", () => {
      checkbox.checked = true;
      clearTimeout(timer);
      controller?.abort();
      controller = new AbortController();
      timer = setTimeout(checkRow, checkDelayMilliseconds, row, controller.signal);
    });
  }
  selectAll.parentElement.hidden = false;
  selectAll.addEventListener("input", () => {
    for (const checkbox of checkboxes) checkbox.checked = selectAll.checked;
  });
  form.addEventListener("input", updateToolbar);
  addEventListener("pageshow", updateToolbar);
}
