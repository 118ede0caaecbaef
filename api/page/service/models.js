// Models, which the server keeps as tree files under their SHA-256.

import { call, json } from "./http.js";

// The text is what requests send, since JavaScript would write the number 1.0 as 1.
const opened = ({ id, name, content }) => ({ id, name, text: content, file: JSON.parse(content) });

// The server recognises the format. `features` are new names for the model's own, in order.
export async function storeModel(name, content, features) {
  const model = content instanceof Blob ? { base64: await base64Of(content) } : content;
  return opened(await call("models", { model, name, features }));
}

export const loadModel = async (id) => opened(await json("GET", `v1/models/${id}`));
export const claimsAbout = async (id) => (await json("GET", `v1/models/${id}/claims`)).claims;

// A job may name a model that was sent with its request, and never stored.
export const loadIfStored = async (id) => id && loadModel(id).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

function base64Of(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(blob.size ? reader.result.slice(reader.result.lastIndexOf(",") + 1) : "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}
