// With no argument, makes keys and prints their JWKs. With claims, prints a token for each algorithm.
import { constants, generateKeyPairSync, sign } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";

const KEYS = {
  RSA: ["rsa", { modulusLength: 2048 }],
  ES256: ["ec", { namedCurve: "P-256" }],
  ES384: ["ec", { namedCurve: "P-384" }],
  EdDSA: ["ed25519", {}],
};
const PSS = { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: constants.RSA_PSS_SALTLEN_DIGEST };
const claims = process.argv[2];
const encode = (bytes) => Buffer.from(bytes).toString("base64url");

function make([name, [type, options]]) {
  const pair = generateKeyPairSync(type, options);
  writeFileSync(name, pair.privateKey.export({ type: "pkcs8", format: "pem" }));
  return pair.publicKey.export({ format: "jwk" });
}

function token(alg) {
  const text = `${encode(JSON.stringify({ alg }))}.${encode(claims)}`;
  const key = readFileSync(alg in KEYS ? alg : "RSA");
  const options = { key, dsaEncoding: "ieee-p1363", ...(alg.startsWith("PS") && PSS) };
  return `${text}.${encode(sign(alg === "EdDSA" ? null : `sha${alg.slice(2)}`, Buffer.from(text), options))}`;
}

const algorithms = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "EdDSA"];
console.log(JSON.stringify(claims ? algorithms.map(token) : Object.entries(KEYS).map(make)));
