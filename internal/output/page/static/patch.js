// Changing the page under a reader, who must lose neither place nor focus.

/** Names a node, so that patch keeps it when its siblings come and go. */
export function keyed(key, node) {
  node.dataset.key = key;
  return node;
}

function identities(nodes) {
  const seen = new Map();
  return nodes.map((node) => {
    const name = `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0] ?? ""}`;
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return `${name} ${seen.get(name)}`;
  });
}

function update(node, like) {
  if (node.isEqualNode(like)) return node;
  if (node.nodeType === Node.TEXT_NODE) {
    node.data = like.data;
    return node;
  }
  for (const name of new Set([...node.getAttributeNames(), ...like.getAttributeNames()])) {
    // Whether details are open is the reader's business. The page's policy refuses a style that is set as an attribute.
    if (name === "open" || node.getAttribute(name) === like.getAttribute(name)) continue;
    if (name === "style") node.style.cssText = like.style.cssText;
    else if (like.hasAttribute(name)) node.setAttribute(name, like.getAttribute(name));
    else node.removeAttribute(name);
  }
  patch(node, [...like.childNodes]);
  return node;
}

/** Makes a parent's children like the given ones, and keeps each node that it can. So these have no listeners of their own. */
export function patch(parent, children) {
  const old = new Map(identities([...parent.childNodes]).map((identity, i) => [identity, parent.childNodes[i]]));
  const nodes = identities(children).map((identity, i) => {
    const node = old.get(identity);
    old.delete(identity);
    return node ? update(node, children[i]) : children[i];
  });
  for (const node of old.values()) node.remove();
  nodes.forEach((node, i) => parent.childNodes[i] === node || parent.insertBefore(node, parent.childNodes[i] ?? null));
}

const articles = () => new Map([...document.querySelectorAll("article")].map((node) => [node.dataset.key, node]));
const controls = (article) => [...(article?.querySelectorAll("button, summary") ?? [])];

/** An article moves when its section or its group changes. Its group is its last class. */
const shelf = (article) => article && `${article.parentNode.id} ${[...article.classList].at(-1)}`;

/** Runs a change, and then puts back what was in view and in focus, even where an article has moved to another section. */
export function keepingPlace(change) {
  const focused = document.activeElement, home = focused?.closest("article");
  const position = controls(home).indexOf(focused);
  const inView = scrollY === 0 ? [] : [...articles()].map(([key, node]) => ({ key, node, shelf: shelf(node), box: node.getBoundingClientRect() }))
    .filter(({ box }) => box.bottom > 0 && box.top < innerHeight);
  change();
  const after = articles();
  if (position >= 0 && document.activeElement !== focused) {
    const others = controls(after.get(home.dataset.key));
    (focused.isConnected ? focused : others[position] ?? others[0])?.focus({ preventScroll: true });
  }
  // The view must not follow an article that has moved away.
  const stayed = inView.filter((seen) => shelf(after.get(seen.key)) === seen.shelf);
  const anchor = stayed.find(({ node }) => node === home) ?? stayed[0];
  if (anchor) scrollBy(0, after.get(anchor.key).getBoundingClientRect().top - anchor.box.top);
}
