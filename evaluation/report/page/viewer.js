// The replay viewer. A turn shows the board, and the move that each seat is about to make on it.

const MILLISECONDS_A_TURN = 150;
const REPLY_KINDS = { move: "reply", invalid: "reply with no move", cut_off: "reply cut off", outage: "outage" };

function describeGame(reel) {
  const winners = new Set(reel.players.filter((_, seat) => reel.won[seat]));
  const outcome = winners.size ? `won by ${[...winners].join(", ")}` : reel.losers.length ? (reel.agents.length > 1 ? "a draw" : "lost") : "no failure";
  return `${reel.label}: ${[...new Set(reel.players)].join(" v ")}, ${reel.turns} turns, ${outcome}`;
}

function moveRow(name, move, choice) {
  const chance = choice.chances?.[move];
  const classes = `move ${choice.mask[move] ? "" : "masked"} ${move === choice.move ? "taken" : ""}`;
  return element(
    "div",
    { class: classes },
    element("span", {}, move === choice.move ? `${name} \u25c2` : name),
    element("span", { class: "bar", style: `width: ${100 * (chance ?? 0)}%` }),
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

function seatCard(reel, turn, seat) {
  const choice = reel.frames[turn - reel.first].seats[seat];
  const isHere = (each) => each.turn === turn && each.seat === seat;
  const isFailing = reel.failures.some(isHere);
  const fate = reel.fates[seat] === "alive" ? null : `dies: ${reel.fates[seat]}`;
  const notes = choice
    ? [choice.value === undefined ? null : `value ${choice.value.toFixed(3)}`, isFailing ? (fate ?? "fails") : null]
    : [reel.won[seat] && turn === reel.turns ? "won" : null, fate?.replace("dies", "died") ?? (turn === reel.turns ? "game over" : "no move")];
  return element(
    "div",
    { class: isFailing ? "seat failing" : "seat" },
    element("h3", {}, reel.players[seat], " ", element("small", {}, reel.agents[seat])),
    ...(choice ? reel.moves.map((name, move) => moveRow(name, move, choice)) : []),
    ...(choice && !reel.moves.length ? [element("p", {}, `move ${[choice.move].flat().join(", ")}`)] : []),
    element("p", { class: "note" }, notes.filter(Boolean).join(", ")),
    ...reel.transcript.filter(isHere).map(exchangeCard),
  );
}

// The last move of each game that the player lost: the one that its last seat failed on, or else the game's.
function lossesOf(reels, player) {
  return reels.flatMap((reel, index) => {
    const failure = reel.failures.findLast(({ seat }) => reel.lineup[seat] === player);
    return reel.losers.includes(player) ? [{ index, turn: failure?.turn ?? reel.turns - 1 }] : [];
  });
}

function showViewer(reels, players) {
  if (!reels.length) return;
  const [game, scrub, loser] = ["game", "scrub", "loser"].map(byId);
  let timer = null;

  function show(index, turn) {
    const reel = reels[index];
    game.value = index;
    Object.assign(scrub, { min: reel.first, max: reel.first + reel.frames.length - 1 });
    scrub.value = turn; // which keeps it within the range
    const shown = scrub.valueAsNumber;
    byId("turn").value = `turn ${shown} of ${reel.turns}`;
    paint(byId("board"), reel.backdrop, reel.frames[shown - reel.first]);
    byId("seats").replaceChildren(...reel.agents.map((_, seat) => seatCard(reel, shown, seat)));
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    byId("play").textContent = "Play";
  }

  function go(index, turn) {
    pause();
    show(index, turn);
  }

  function playOrPause() {
    if (timer !== null) return pause();
    if (scrub.value === scrub.max) show(game.value, 0);
    byId("play").textContent = "Pause";
    timer = setInterval(() => {
      show(game.value, scrub.valueAsNumber + 1);
      if (scrub.value === scrub.max) pause();
    }, MILLISECONDS_A_TURN);
  }

  function nextLoss() {
    const losses = lossesOf(reels, Number(loser.value));
    const isAhead = ({ index, turn }) => (index - game.value || turn - scrub.value) > 0;
    const { index, turn } = losses.find(isAhead) ?? losses[0];
    go(index, turn);
  }

  const step = (by) => () => go(game.value, scrub.valueAsNumber + by);
  const keys = { ArrowLeft: step(-1), ArrowRight: step(1), " ": playOrPause };
  offer(game, reels.map(describeGame));
  offer(loser, players.map((name, player) => `${name} (${lossesOf(reels, player).length} here)`));
  game.onchange = () => go(game.value, 0);
  scrub.oninput = step(0);
  loser.onchange = () => (byId("loss").disabled = !lossesOf(reels, Number(loser.value)).length);
  byId("back").onclick = step(-1);
  byId("forward").onclick = step(1);
  byId("play").onclick = playOrPause;
  byId("loss").onclick = nextLoss;
  document.onkeydown = (event) => {
    const hasItsOwnUse = event.target.matches(event.key === " " ? "button, select, summary" : "input, select");
    if (!(event.key in keys) || hasItsOwnUse || event.altKey || event.metaKey) return;
    event.preventDefault();
    keys[event.key]();
  };
  byId("viewer").hidden = false;
  loser.onchange();
  show(0, 0);
}
