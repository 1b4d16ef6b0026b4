// The layout of the graph. It needs no cluster and no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { load } from "./load.js";

const { layOut } = await load("layout.ts");

const vertex = (id, ...members) => ({ id, members: members.map((id) => vertex(id)) });
const heightOf = (id) => 40 + 20 * (id.charCodeAt(id.length - 1) % 3);
const apart = (a, b) => a.x + a.width <= b.x || b.x + b.width <= a.x || a.y + a.height <= b.y || b.y + b.height <= a.y;

// Pods are named by hashes, so their order is not that of the edges, which are sorted.
const pods = Array.from({ length: 15 }, (_, i) => `p${(7 * i + 3) % 15}`);
for (const [name, [vertices, arrows]] of Object.entries({
  "the last shares its source with another step": [
    [vertex("many"), vertex("one"), vertex("next"), vertex("other"), vertex("step", ...pods)],
    [[pods.at(-2), "next"], ...pods.slice(0, -1).map((pod) => ["many", pod]), ["one", pods.at(-1)], ["one", "other"]],
  ],
  "their sources are in the opposite order": [
    [vertex("set", ...pods.map((pod) => `s${pod}`)), vertex("step", ...pods)],
    pods.map((pod, i) => [`s${pods.at(-1 - i)}`, pod]),
  ],
  "they are at different depths": [
    [vertex("source"), vertex("before"), vertex("step", ...pods)],
    [["source", "before"], ...pods.map((pod, i) => [i % 2 ? "source" : "before", pod])],
  ],
})) {
  for (const downwards of [false, true]) {
    test(`members keep their order and their room ${downwards ? "downwards" : "sideways"} if ${name}`, () => {
      const { boxes } = layOut(vertices, arrows.toSorted().map(([from, to]) => ({ from, to })), heightOf, downwards);
      const cards = vertices.flatMap((vertex) => (vertex.members.length > 0 ? vertex.members : [vertex])).map(({ id }) => boxes.get(id));
      cards.forEach((card, i) => assert.ok(cards.slice(0, i).every((other) => apart(card, other)), "cards overlap"));

      for (const { id, members } of vertices) {
        const [frame, placed] = [boxes.get(id), members.map(({ id }) => boxes.get(id))];
        const stage = ({ x, y, height }) => (downwards ? y + height / 2 : x);
        placed.forEach((card, i) => {
          assert.ok(card.y >= frame.y + heightOf(id) && card.y + card.height <= frame.y + frame.height, "a member is outside its frame, or on its title");
          const before = placed.slice(0, i).filter((other) => stage(other) === stage(card));
          assert.ok(before.every(({ x, y }) => (downwards ? x < card.x : y < card.y)), `${members[i].id} is ahead of its turn`);
        });
      }
    });
  }
}
