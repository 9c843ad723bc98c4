// Requests to the server, which does all the measuring and storing.

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function answer(path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, options);
  } catch {
    throw new Refusal("the editor is no longer running; start it again and open its new address", 0);
  }
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Refusal(body.error ?? `the editor answered ${response.status}`, response.status);
}

const withQuery = (path, values) =>
  `${path}?${new URLSearchParams(Object.entries(values).filter(([, value]) => value != null))}`;

export const get = async (path, values = {}) => (await answer(withQuery(path, values))).json();

export async function post(path, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await answer(path, options)).json();
}

const IMAGES_KEPT = 300;
const images = new Map();

export function image(id, frame) {
  const key = `${frame} ${id}`;
  if (!images.has(key)) {
    if (images.size >= IMAGES_KEPT) images.delete(images.keys().next().value);
    const loading = answer(withQuery("image", { id, frame })).then((r) => r.blob()).then(createImageBitmap);
    images.set(key, loading);
    loading.catch(() => images.delete(key));
  }
  return images.get(key);
}
