// The replay viewer. A turn shows the board, and the move that each seat is about to make on it.

const MILLISECONDS_A_TURN = 150;

function describeGame(reel, players) {
  const sides = [...new Set(reel.lineup)].map((player) => players[player]);
  return `${reel.label}: ${sides.join(" v ")}, ${reel.turns} turns, ${reel.verdict}`;
}

const lossesOf = (reels, player) => reels.flatMap((reel, index) => (player in reel.losses ? [{ index, ...reel.losses[player] }] : []));

// `all` has how many games a player has lost, and the numbers of some that are not here.
function describeRest(here, all) {
  if (!all || all.count === here) return "";
  const which = all.count - here > all.others.length ? "more" : "the rest";
  return `To see ${which} of its losses, give the same command with keep_games=[${all.others}].`;
}

function describeWindow(reel, turnName) {
  const last = reel.first + reel.frames.length - 1;
  if (reel.first === 0 && last === reel.turns) return "";
  const kept = last === reel.turns ? "its last" : "those up to and around its loss";
  return `To stay small, this page holds ${last - reel.first} turns of a long game, ${kept}: turns ${turnName(reel.first)} to ${turnName(last)}. Its file in replays/ has them all.`;
}

function showValues(reel, turn, { goTo, turnName }) {
  const valuesOf = (seat) => reel.frames.map(({ seats }, index) => [turnName(reel.first + index), seats[seat]?.value]);
  const lines = reel.agents
    .map((_, seat) => ({ points: valuesOf(seat).filter(([, value]) => value !== undefined), color: seatColor(reel, seat) }))
    .filter(({ points }) => points.length);
  byId("values").hidden = !lines.length;
  if (!lines.length) return;
  const [frame, height] = [byId("value-chart"), 160];
  const chart = lineChart(lines, frame.clientWidth, height, "Value estimates along the game", "turn");
  const x = chart.xAxis.at(turnName(turn));
  chart.append(svg("line", { class: "cursor", x1: x, x2: x, y1: MARGINS.top, y2: height - MARGINS.bottom }));
  frame.onclick = (event) => goTo(Math.round(chart.xAxis.valueAt(event.clientX - frame.getBoundingClientRect().left)) - turnName(0));
  frame.replaceChildren(chart);
}

function isInSight(node) {
  const { top, bottom, height } = node.getBoundingClientRect();
  return Math.min(bottom, innerHeight) - Math.max(top, 0) > height / 4;
}

// A node keeps the greatest height that it has had, so that a turn with less to show moves nothing on the page.
function refill(node, children) {
  node.style.minHeight = `${node.offsetHeight}px`;
  node.replaceChildren(...children);
}

// A control keeps the keys only for someone who came to it by Tab. After a click, they belong to the game, while
// that is in sight.
function bindKeys(keys) {
  let hasClicked = true;
  document.addEventListener("pointerdown", () => (hasClicked = true));
  document.onkeydown = (event) => {
    hasClicked &&= event.key !== "Tab";
    const hasItsOwnUse = event.target.matches(event.key === " " ? "button, select, summary" : "input, select");
    if (!(event.key in keys) || (hasItsOwnUse && !hasClicked) || event.altKey || event.metaKey) return;
    if (!isInSight(byId("board"))) return;
    event.preventDefault();
    if (hasItsOwnUse) event.target.blur();
    keys[event.key]();
  };
}

function showViewer(reels, players, losses = []) {
  if (!reels.length) return;
  const [game, scrub, loser] = ["game", "scrub", "loser"].map(byId);
  const firstTurn = Number(reels.some((reel) => reel.transcript.length)); // as language models are told
  const [turnName, openPrompts] = [(turn) => turn + firstTurn, new Set()];
  let timer = null;

  function show(index, turn) {
    const [reel, viewer] = [reels[index], { goTo: (turn) => jump(index, turn), turnName, openPrompts }];
    game.value = index;
    Object.assign(scrub, { min: reel.first, max: reel.first + reel.frames.length - 1 });
    scrub.value = turn; // which keeps it within the range
    const [shown, loss] = [scrub.valueAsNumber, reel.losses[loser.value]];
    const frame = reel.frames[shown - reel.first];
    byId("turn").value = turnName(shown) > reel.turns ? `after turn ${reel.turns}` : `turn ${turnName(shown)} of ${reel.turns}`;
    refill(byId("verdict"), breakable(`Game ${reel.label}: ${reel.verdict}`));
    refill(byId("cause"), loss ? breakable(`${players[loser.value]} lost on turn ${turnName(loss.turn)}: ${loss.cause}`) : []);
    byId("window").textContent = describeWindow(reel, turnName);
    paint(byId("board"), reel.backdrop, frame);
    refill(byId("panel"), (frame.panel ?? []).map(panelLine));
    refill(byId("seats"), reel.agents.map((_, seat) => seatCard(reel, shown, seat, viewer)));
    showValues(reel, shown, viewer);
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

  function jump(index, turn) {
    go(index, turn);
    byId("board").scrollIntoView({ block: "nearest" });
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
    const here = lossesOf(reels, loser.value);
    const isAhead = ({ index, turn }) => (index - game.value || turn - scrub.value) > 0;
    const { index, turn } = here.find(isAhead) ?? here[0];
    go(index, turn);
  }

  const step = (by) => () => go(game.value, scrub.valueAsNumber + by);
  offer(game, reels.map((reel) => describeGame(reel, players)));
  const kept = players.map((_, player) => lossesOf(reels, player).length);
  offer(loser, players.map((name, player) => `${name} (${kept[player]} of ${losses[player]?.count ?? kept[player]} here)`));
  game.onchange = () => go(game.value, 0);
  scrub.oninput = step(0);
  loser.onchange = () => {
    byId("loss").disabled = !kept[loser.value];
    byId("rest").textContent = describeRest(kept[loser.value], losses[loser.value]);
    step(0)();
  };
  byId("back").onclick = step(-1);
  byId("forward").onclick = step(1);
  byId("play").onclick = playOrPause;
  byId("loss").onclick = nextLoss;
  bindKeys({ ArrowLeft: step(-1), ArrowRight: step(1), " ": playOrPause });
  byId("viewer").hidden = false;
  show(0, 0);
  loser.onchange();
  fitTo(byId("viewer"), () => {
    for (const node of document.querySelectorAll("#viewer [style*=min-height]")) node.style.minHeight = "";
    show(game.value, scrub.valueAsNumber);
  });
}
