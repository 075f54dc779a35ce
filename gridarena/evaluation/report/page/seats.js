// A card for each seat: what it could do on a turn, what its policy thought, and what it did.

const REPLY_KINDS = { move: "reply", invalid: "reply with no move", cut_off: "reply cut off", outage: "outage" };

const seatColor = (reel, seat) => (reel.colors.length ? `rgb(${reel.colors[seat]})` : nthColor(seat));

function moveRow(name, move, choice) {
  const chance = choice.mask[move] ? choice.chances?.[move] : undefined;
  const isTaken = move === choice.move && choice.choices > 0;
  return element(
    "div",
    { class: `move ${choice.mask[move] ? "" : "masked"} ${isTaken ? "taken" : ""}` },
    element("span", {}, isTaken ? `${name} \u25c2` : name),
    choice.removed.includes(move)
      ? element("span", { class: "removed" }, "by the shield")
      : element("span", { class: "bar", style: `width: ${100 * (chance ?? 0)}%` }),
    element("span", {}, chance === undefined ? "" : `${(100 * chance).toFixed(1)}%`),
  );
}

function exchangeCard({ kind, prompt, reply }) {
  return element(
    "div",
    { class: "exchange" },
    element("details", {}, element("summary", {}, `prompt, and ${REPLY_KINDS[kind]}`), element("pre", {}, prompt)),
    element("pre", { class: "reply" }, reply),
  );
}

function lastChoiceButton(reel, turn, seat, goTo) {
  const index = reel.frames.findLastIndex((frame, index) => index < turn - reel.first && frame.seats[seat]?.choices > 1);
  if (index < 0) return [];
  const button = element("button", {}, `Last real choice: turn ${reel.first + index}`);
  return [Object.assign(button, { onclick: () => goTo(reel.first + index) })];
}

function seatCard(reel, turn, seat, goTo) {
  const choice = reel.frames[turn - reel.first].seats[seat];
  const isHere = (each) => each.turn === turn && each.seat === seat;
  const isFailing = reel.failures.some(isHere);
  const notes = choice
    ? [choice.value !== undefined && `value ${choice.written_value}`, ...reel.ways[seat]]
    : [reel.endings[seat] || (turn === reel.turns ? "game over" : "no move")];
  return element(
    "div",
    { class: isFailing ? "seat failing" : "seat", style: `--seat: ${seatColor(reel, seat)}` },
    element("h3", {}, ...breakable(reel.players[seat]), " ", element("small", {}, reel.agents[seat])),
    ...(choice ? reel.moves.map((name, move) => moveRow(name, move, choice)) : []),
    ...(choice && !reel.moves.length ? [element("p", {}, `move ${[choice.move].flat().join(", ")}`)] : []),
    element("p", { class: "note" }, notes.filter(Boolean).join(", ")),
    ...(choice?.choices === 0 ? [element("p", { class: "trapped" }, "no safe move")] : []),
    ...(isFailing ? [element("p", { class: "fate" }, `then: ${reel.endings[seat] || "failed"}`)] : []),
    ...(isFailing && choice.choices < 2 ? lastChoiceButton(reel, turn, seat, goTo) : []),
    ...reel.transcript.filter(isHere).map(exchangeCard),
  );
}
