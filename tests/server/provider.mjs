// A real OpenID Connect provider on a free loopback port. It prints its issuer, then serves.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const [library, audience] = process.argv.slice(2);
const { default: Provider } = await import(pathToFileURL(library));
const GROUPS = { dana: ["eng"], hana: ["hr"] };
const FORM = '<!doctype html><form method="post"><input name="login"><button>Log in</button></form>';

const server = createServer(route);
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const issuer = `http://127.0.0.1:${server.address().port}`;
let provider = withNewKey();
console.log(JSON.stringify({ issuer }));
process.stdin.on("end", () => process.exit()).resume();

function withNewKey() {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const made = new Provider(issuer, {
    jwks: { keys: [{ ...privateKey.export({ format: "jwk" }), kid: randomUUID() }] },
    clients: [
      {
        client_id: "sayso",
        client_secret: "a secret: with+odd%characters",
        redirect_uris: ["http://localhost/sign-in/callback"],
        id_token_signed_response_alg: "ES256",
      },
    ],
    cookies: { keys: [randomUUID()] },
    pkce: { required: () => true },
    claims: { openid: ["sub"], profile: ["groups"], email: ["email"] },
    conformIdTokenClaims: false,
    features: { devInteractions: { enabled: false } },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, groups: GROUPS[sub] }) }),
    extraTokenClaims: (_, token) => ({ groups: GROUPS[token.accountId] }),
    async loadExistingGrant({ oidc }) {
      const { accountId } = oidc.session;
      const grant = new made.Grant({ accountId, clientId: oidc.client.clientId });
      grant.addOIDCScope("openid profile email");
      await grant.save();
      return grant;
    },
  });
  // Each test's server has a port of its own.
  made.Client.prototype.redirectUriAllowed = (uri) =>
    /^http:\/\/localhost:\d+\/sign-in\/callback$/.test(uri);
  return made;
}

async function route(request, response) {
  if (request.url === "/test/rotate") {
    provider = withNewKey();
    response.end();
  } else if (request.url === "/test/access-token") {
    response.end(await accessToken(await json(request)));
  } else if (!request.url.startsWith("/interaction/")) {
    provider.callback()(request, response);
  } else if (request.method === "GET") {
    response.setHeader("content-type", "text/html").end(FORM);
  } else {
    const accountId = new URLSearchParams(await text(request)).get("login");
    await provider.interactionFinished(request, response, { login: { accountId } });
  }
}

async function accessToken(wanted) {
  const resourceServer = new provider.ResourceServer("urn:sayso", {
    audience: wanted.audience ?? audience,
    accessTokenFormat: "jwt",
    jwt: { sign: { alg: "ES256" } },
    scope: "",
  });
  const client = await provider.Client.find("sayso");
  const token = { accountId: wanted.user, client, resourceServer, expiresIn: wanted.lifetime };
  return new provider.AccessToken(token).save();
}
