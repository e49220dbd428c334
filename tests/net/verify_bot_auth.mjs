// Verifies requests with an independent implementation. Reads {directory, requests}, and prints a verdict for each.
import { readFileSync } from "node:fs";
import { helpers, jwkToKeyID, verify } from "web-bot-auth";
import { verifierFromJWK } from "web-bot-auth/crypto";

const { directory, requests } = JSON.parse(readFileSync(0, "utf8"));
const [key] = directory.keys;
const verifier = await verifierFromJWK(key);
const thumbprint = await jwkToKeyID(key, helpers.WEBCRYPTO_SHA256, helpers.BASE64URL_DECODE);
const verdicts = [];
for (const { url, headers } of requests) {
  const isValid = await verify(new Request(url, { headers }), verifier).then(() => true, () => false);
  verdicts.push(isValid && headers["signature-input"].includes(`keyid="${thumbprint}"`));
}
console.log(JSON.stringify(verdicts));
