import { h } from "../dom.js";

const TOKEN =
  /(#.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\b(?:await|async|def|return|for|in|if|elif|else|while|import|from|try|except|with|and|or|not|lambda)\b)/;

/** Python, with its strings and keywords coloured. Nothing is dimmed or clipped: a person has to read it all. */
export const codeBlock = (code) =>
  h(
    "pre.code",
    code
      .split(TOKEN)
      .map((part, at) =>
        at % 2 === 0 || part[0] === "#" ? part : h(`span.${/^["']/.test(part) ? "string" : "keyword"}`, part),
      ),
  );
