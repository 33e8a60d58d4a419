// Puts this page's own address, less any credential, into the lines to copy, and shows those for the reader's
// choices. ES5, for old Safari.
(function () {
  "use strict";

  function each(selector, action) {
    Array.prototype.forEach.call(document.querySelectorAll(selector), action);
  }

  function quoted(word) {
    return /^[\w@%+=:,.\/-]+$/.test(word) ? word : "'" + word.replace(/'/g, "'\\''") + "'";
  }

  var isFolder = location.protocol === "file:";
  var path = location.pathname.replace(/\/(index\.html)?$/, "");
  if (!isFolder) {
    path = path.replace(/\/(t|%74)\/+[^\/]+/g, "");
  }
  var address = location.protocol + "//" + location.host + path;
  var host = location.hostname.replace(/^\[|\]$/g, "");

  // `conda config` can set only the key that takes a parent URL and appends the channel's name to it.
  function configuration(program) {
    var parent = address.replace(/\/macgpu$/, "");
    var setting = "custom_channels: {macgpu: " + JSON.stringify(parent) + "}";
    if (isFolder || !/\/macgpu$/.test(path)) {
      // Of two entries where one begins with the other, conda mangles the shorter. A "." keeps them apart.
      var frozen = location.protocol + "//" + location.host + (path ? "/." + path : "") + "/frozen";
      setting =
        "custom_multichannels: {macgpu: [" + JSON.stringify(path ? address : address + "/.") + "], " +
        "macgpu/frozen: [" + JSON.stringify(frozen) + "]}";
    } else if (program === "conda") {
      return "conda config --set custom_channels.macgpu " + quoted(parent);
    }
    return "mkdir -p ~/.conda/condarc.d &&\necho " + quoted(setting) + " > ~/.conda/condarc.d/macgpu.yml";
  }

  function fill(selector, text) {
    each(selector, function (element) {
      element.textContent = text;
    });
  }

  // Shows each element whose data-when="KEY=VALUE" holds. A KEY is `place`, or a group of radio buttons.
  function follow() {
    var chosen = { place: isFolder ? "folder" : "server" };
    each("input:checked", function (input) {
      chosen[input.name] = input.value;
    });
    each("[data-when]", function (element) {
      var when = element.getAttribute("data-when").split("=");
      element.hidden = chosen[when[0]] !== when[1];
    });
    var program = chosen.client === "micromamba" ? "micromamba" : "conda";
    fill(".conda", program);
    fill("#configuration", configuration(program));
  }

  var folder = isFolder ? decodeURIComponent(path) : "";
  fill("#host", quoted(host));
  fill(".address", quoted(address));
  fill(".folder", quoted(folder));
  fill(".source", quoted(folder || address));
  document.getElementById("unencrypted").hidden =
    location.protocol !== "http:" || /^(localhost|127(\.\d+){3}|::1)$/.test(host);
  document.addEventListener("change", follow);
  window.addEventListener("pageshow", follow); // A browser restores the buttons when one comes back.
  follow();

  each(".lines", function (box) {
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
