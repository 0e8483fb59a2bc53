// The object and the class that are selected, which the address remembers.

for (const object of data.objects) object.label = data.labels[object.class];
for (const dot of data.dots) Object.assign(dot, { object: data.objects[dot.object] }).object.dot = dot;

const selection = (() => {
  const state = { object: null, class: null };
  const listeners = { object: [], class: [] };

  // `how.isSought` says that the user has not pointed at it, and has to be shown where it is.
  function set(part, value, how = {}) {
    state[part] = value;
    for (const listener of listeners[part]) listener(value, how);
  }

  function choose(part, value, how) {
    set(part, value, how);
    const address = new URLSearchParams({ id: state.object.id });
    if (state.class !== null) address.set("class", data.labels[state.class]);
    history.replaceState(null, "", `#${address}`);
  }

  function readAddress() {
    const address = new URLSearchParams(location.hash.slice(1));
    const [id, classNumber] = [address.get("id"), data.labels.indexOf(address.get("class"))];
    const named = data.objects.find((object) => object.id === id);
    set("class", classNumber < 0 ? null : classNumber);
    set("object", named ?? (data.objects[data.vantages[0]]?.dot ?? data.dots[0]).object, { isSought: Boolean(named) });
  }
  addEventListener("hashchange", readAddress);

  return { state, choose, readAddress, on: (part, listener) => listeners[part].push(listener) };
})();

// For a click anywhere but on the map.
function seek(object) {
  if (object.class !== selection.state.class) selection.choose("class", null);
  selection.choose("object", object, { isSought: true });
  byId("map").scrollIntoView({ block: "nearest" });
  byId("map").focus({ preventScroll: true });
}

function classButton(number) {
  const open = () => {
    selection.choose("class", number);
    byId("class").scrollIntoView({ block: "nearest" });
  };
  return button({ class: "named" }, open, swatch(number), data.labels[number]);
}
