// The replay viewer. A turn shows the board, and the move that each seat is about to make on it.

const MILLISECONDS_A_TURN = 150;

const describeGame = (reel) => `${reel.label}: ${[...new Set(reel.players)].join(" v ")}, ${reel.turns} turns, ${reel.verdict}`;

const lossesOf = (reels, player) => reels.flatMap((reel, index) => (player in reel.losses ? [{ index, ...reel.losses[player] }] : []));

function describeWindow(reel) {
  const last = reel.first + reel.frames.length - 1;
  if (reel.first === 0 && last === reel.turns) return "";
  const kept = last === reel.turns ? "its last" : "those up to and around its loss";
  return `To stay small, this page holds ${last - reel.first} turns of a long game, ${kept}: turns ${reel.first} to ${last}. Its file in replays/ has them all.`;
}

function showValues(reel, turn, goTo) {
  const valuesOf = (seat) => reel.frames.map(({ seats }, index) => [reel.first + index, seats[seat]?.value]);
  const lines = reel.agents
    .map((_, seat) => ({ points: valuesOf(seat).filter(([, value]) => value !== undefined), color: seatColor(reel, seat) }))
    .filter(({ points }) => points.length);
  byId("values").hidden = !lines.length;
  if (!lines.length) return;
  const [frame, height] = [byId("value-chart"), 160];
  const chart = lineChart(lines, frame.clientWidth, height, "Value estimates along the game", "turn");
  const x = chart.xAxis.at(turn);
  chart.append(svg("line", { class: "cursor", x1: x, x2: x, y1: MARGINS.top, y2: height - MARGINS.bottom }));
  frame.onclick = (event) => goTo(Math.round(chart.xAxis.valueAt(event.clientX - frame.getBoundingClientRect().left)));
  frame.replaceChildren(chart);
}

// A control keeps the keys only for someone who came to it by Tab. After a click, they belong to the game.
function bindKeys(keys) {
  let hasClicked = true;
  document.addEventListener("pointerdown", () => (hasClicked = true));
  document.onkeydown = (event) => {
    hasClicked &&= event.key !== "Tab";
    const hasItsOwnUse = event.target.matches(event.key === " " ? "button, select, summary" : "input, select");
    if (!(event.key in keys) || (hasItsOwnUse && !hasClicked) || event.altKey || event.metaKey) return;
    event.preventDefault();
    if (hasItsOwnUse) event.target.blur();
    keys[event.key]();
  };
}

function showViewer(reels, players) {
  if (!reels.length) return;
  const [game, scrub, loser] = ["game", "scrub", "loser"].map(byId);
  let timer = null;

  function show(index, turn) {
    const [reel, goTo] = [reels[index], (turn) => go(index, turn)];
    game.value = index;
    Object.assign(scrub, { min: reel.first, max: reel.first + reel.frames.length - 1 });
    scrub.value = turn; // which keeps it within the range
    const [shown, loss] = [scrub.valueAsNumber, reel.losses[loser.value]];
    byId("turn").value = `turn ${shown} of ${reel.turns}`;
    byId("cause").replaceChildren(...(loss ? breakable(`${players[loser.value]} lost on turn ${loss.turn}: ${loss.cause}`) : []));
    byId("window").textContent = describeWindow(reel);
    paint(byId("board"), reel.backdrop, reel.frames[shown - reel.first]);
    byId("seats").replaceChildren(...reel.agents.map((_, seat) => seatCard(reel, shown, seat, goTo)));
    showValues(reel, shown, goTo);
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
    const losses = lossesOf(reels, loser.value);
    const isAhead = ({ index, turn }) => (index - game.value || turn - scrub.value) > 0;
    const { index, turn } = losses.find(isAhead) ?? losses[0];
    go(index, turn);
  }

  const step = (by) => () => go(game.value, scrub.valueAsNumber + by);
  offer(game, reels.map(describeGame));
  offer(loser, players.map((name, player) => `${name} (${lossesOf(reels, player).length} here)`));
  game.onchange = () => go(game.value, 0);
  scrub.oninput = step(0);
  loser.onchange = () => {
    byId("loss").disabled = !lossesOf(reels, loser.value).length;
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
  fitTo(byId("viewer"), () => show(game.value, scrub.valueAsNumber));
}
