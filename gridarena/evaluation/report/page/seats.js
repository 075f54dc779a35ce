// A card for each seat: what it could do on a turn, what its policy thought, and what it did.

const REPLY_KINDS = { move: "reply", invalid: "reply with no move", cut_off: "reply cut off", outage: "outage" };
const ARROWS = { up: "\u2191", down: "\u2193", left: "\u2190", right: "\u2192" };

const seatColor = (reel, seat) => (reel.colors.length ? `rgb(${reel.colors[seat]})` : nthColor(seat));

function moveRow(name, move, choice) {
  const chance = choice.mask[move] ? choice.chances?.[move] : undefined;
  const isTaken = move === choice.move;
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

// A seat's prompts stay open from turn to turn.
function exchangeCard({ kind, prompt, reply, seat }, openPrompts) {
  const details = element("details", {}, element("summary", {}, "prompt"), element("pre", {}, prompt));
  details.open = openPrompts.has(seat);
  details.firstChild.onclick = () => (details.open ? openPrompts.delete(seat) : openPrompts.add(seat));
  const label = element("p", { class: "note" }, REPLY_KINDS[kind]);
  return element("div", { class: "exchange" }, label, element("pre", { class: "reply" }, reply), details);
}

function lastChoiceButton(reel, turn, seat, { goTo, turnName }) {
  const index = reel.frames.findLastIndex((frame, index) => index < turn - reel.first && frame.seats[seat]?.choices > 1);
  if (index < 0) return [];
  const button = element("button", {}, `Last real choice: turn ${turnName(reel.first + index)}`);
  return [Object.assign(button, { onclick: () => goTo(reel.first + index) })];
}

// For what the rows of moves cannot show.
function moveNote(reel, choice) {
  if (!reel.moves.length) return `move ${[choice.move].flat().join(", ")}`;
  if (choice.move >= reel.moves.length) return "made no move";
  return choice.asked === undefined ? "" : `asked for ${reel.moves[choice.asked]}, which the rules made ${reel.moves[choice.move]}`;
}

// The moves that a search expects of every seat, from this turn on.
function expectedLine(reel, lines = []) {
  const rows = lines.flatMap((moves, seat) => {
    const arrows = moves.map((move) => ARROWS[reel.moves[move]] ?? reel.moves[move]).join(" ");
    return moves.length ? [element("p", { class: "line" }, `${reel.agents[seat]} ${arrows}`)] : [];
  });
  return rows.length ? [element("p", { class: "note" }, "it expects"), ...rows] : [];
}

function seatCard(reel, turn, seat, viewer) {
  const choice = reel.frames[turn - reel.first].seats[seat];
  const isHere = (each) => each.turn === turn && each.seat === seat;
  const isFailing = reel.failures.some(isHere);
  const notes = choice
    ? [choice.value !== undefined && `value ${choice.written_value}`, ...reel.ways[seat]]
    : [reel.endings[seat] || (turn === reel.turns ? "game over" : "no move")];
  const line = (text, kind) => (text ? [element("p", { class: kind }, text)] : []);
  return element(
    "div",
    { class: isFailing ? "seat failing" : "seat", style: `--seat: ${seatColor(reel, seat)}` },
    element("h3", {}, ...breakable(reel.players[seat]), " ", element("small", {}, reel.agents[seat])),
    ...(choice ? reel.moves.map((name, move) => moveRow(name, move, choice)) : []),
    ...line(choice && moveNote(reel, choice), "made"),
    ...line(turn === reel.turns && reel.results[seat], "result"),
    element("p", { class: "note" }, notes.filter(Boolean).join(", ")),
    ...expectedLine(reel, choice?.lines),
    ...line(choice?.choices === 0 && "no safe move", "trapped"),
    ...line(isFailing && `then: ${reel.endings[seat] || "failed"}`, "fate"),
    ...(isFailing && choice?.choices < 2 ? lastChoiceButton(reel, turn, seat, viewer) : []),
    ...reel.transcript.filter(isHere).map((exchange) => exchangeCard(exchange, viewer.openPrompts)),
  );
}
