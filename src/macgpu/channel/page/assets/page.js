// Puts this page's own address into the commands, shows the ones that apply, and filters the list of cards.
// Written in ES5, for Safari 11.
(function () {
  "use strict";

  function all(selector, parent) {
    return Array.prototype.slice.call((parent || document).querySelectorAll(selector));
  }

  // Puts one shell word into each element that matches.
  function fill(selector, word) {
    var quoted = /^[\w@%+=:,.\/-]+$/.test(word) ? word : "'" + word.replace(/'/g, "'\\''") + "'";
    all(selector).forEach(function (element) {
      element.textContent = quoted;
    });
  }

  var isFolder = location.protocol === "file:";
  var path = location.pathname.replace(/\/(index\.html)?$/, "");
  if (!isFolder) {
    path = path.replace(/\/(t|%74)\/+[^\/]+/g, ""); // conda's /t/TOKEN/ must not reach a command.
  }
  var address = isFolder ? decodeURIComponent(path) : location.protocol + "//" + location.host + path;
  var host = location.hostname.replace(/^\[|\]$/g, "");
  // conda's `custom_channels` adds the channel's name to an address, so it suits only one that ends that way.
  var isNamed = !isFolder && /\/macgpu$/.test(path);

  fill(".address", address);
  fill(".parent", address.replace(/\/macgpu$/, ""));
  fill(".host", host);
  if (isFolder) {
    fill(".installer", address + "/macgpu-doctor.pyz");
    all(".channel").forEach(function (element) {
      element.textContent = document.getElementById("link").textContent;
    });
  } else if (!isNamed) {
    fill(".channel", address);
  }

  // Shows each element whose data-when lists only conditions that hold. The name of a ticked box is such a
  // condition, and so is the value of the chosen build.
  function follow() {
    var holds = {
      folder: isFolder,
      server: !isFolder,
      named: isNamed,
      https: location.protocol === "https:",
      exposed: location.protocol === "http:" && !/^(localhost|127(\.\d+){3}|::1)$/.test(host),
    };
    all("input:checked, select").forEach(function (field) {
      holds[field.name || field.value] = true;
    });
    all("[data-when]").forEach(function (element) {
      element.hidden = !element.getAttribute("data-when").split(" ").every(function (condition) {
        return holds[condition];
      });
    });
  }

  // "NVIDIA GeForce GT 750M 2048 MB", as About This Mac shows it, becomes "gt750m".
  function model(name) {
    return name.toLowerCase().replace(/nvidia|geforce|(for )?mac( edition)?|\b\d+ ?[mg]b\b|[^a-z0-9]/g, "");
  }

  function findCard() {
    var wanted = model(document.getElementById("card").value);
    var rows = all("#cards tbody").filter(function (row) {
      var cards = all(".card", row).filter(function (card) {
        card.hidden = model(card.textContent).indexOf(wanted) < 0;
        return !card.hidden;
      });
      row.hidden = !cards.length;
      return !row.hidden;
    });
    document.getElementById("no-card").hidden = rows.length > 0;
  }

  document.addEventListener("change", follow);
  document.getElementById("card").addEventListener("input", findCard);
  document.getElementById("card-search").hidden = false;
  // A browser restores the fields when the reader comes back to the page.
  window.addEventListener("pageshow", follow);
  window.addEventListener("pageshow", findCard);
  follow();

  all(".lines").forEach(function (box) {
    var button = box.appendChild(document.createElement("button"));
    button.type = "button";
    button.textContent = "Copy";
    button.onclick = function () {
      window.getSelection().selectAllChildren(box.firstChild);
      button.textContent = document.execCommand("copy") ? "Copied" : "Press \u2318C";
      window.setTimeout(function () {
        button.textContent = "Copy";
      }, 2000);
    };
  });
})();
