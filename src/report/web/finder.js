// The search by id, label or meta. Every word has to occur, in any letter case.

{
  const [MOST_CARDS, MOST_RINGS, box] = [12, 500, byId("find")];
  const plain = (text) => text.normalize().toLowerCase();
  let [texts, found] = [null, []];

  box.addEventListener("input", () => {
    texts ??= data.objects.map(({ id, label, meta }) => plain([id, label, meta].join("\n")));
    const sought = plain(box.value).trim();
    const fits = (text) => sought && sought.split(/\s+/).every((word) => text.includes(word));
    // Whole ids come first, then whole file names, then what is on the map.
    const rank = ({ id, dot }) => (plain(id) === sought ? 0 : plain(id).split(/[/.]/).includes(sought) ? 1 : dot ? 2 : 3);
    const ranked = Map.groupBy(data.objects.filter((_, number) => fits(texts[number])), rank);
    found = [0, 1, 2, 3].flatMap((own) => ranked.get(own) ?? []);
    const classes = [...data.labels.keys()].filter((number) => fits(plain(data.labels[number])));
    const among = data.objects.length < data.size ? ` among the ${count(data.objects.length)} on this page` : "";
    show("found-count", sought && `${counted(found.length, "object")} found${among}${found.length ? "; Enter goes to the first" : ""}`);
    show("found-classes", classes.slice(0, MOST_CARDS).map(classButton));
    show("found", found.slice(0, MOST_CARDS).map((object) => card(object, { onPick: seek })));
    atlas.mark(found.flatMap((object) => object.dot ?? []).slice(0, MOST_RINGS));
  });
  box.addEventListener("keydown", (event) => event.key === "Enter" && found.length && seek(found[0]));
}
