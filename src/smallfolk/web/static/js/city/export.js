// The charts of an exported chronicle. workflows/city/exports.py writes this into the file, after its imports.
import { feelingsChart, wealthChart } from "./charts.js";
import { after } from "./timeline.js";

function drawCharts(holder) {
  const { starting_balances: balances, ledger, states } = JSON.parse(holder.dataset.village);
  const last = states.at(-1);
  const moments = [{ day: 1, state: { ...last, balances } }];
  for (const entry of ledger)
    moments.push({ day: entry.day, state: after(moments.at(-1).state, { transfers: [entry] }) });
  moments.push({ day: last.day || 1, time: last.day ? "night" : "dawn", state: last });
  holder.append(wealthChart(moments, moments.length - 1), feelingsChart(last));
}

drawCharts(document.querySelector(".charts"));
