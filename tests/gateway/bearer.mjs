// Adds a token to every request of a Node program. The conformance suite has no option for one, and
// a proxy that added it would stand between the suite and the gateway under test.
import { subscribe } from "node:diagnostics_channel";

const credential = `Bearer ${process.env.GATEWAY_TOKEN}`;
subscribe("undici:request:create", ({ request }) => request.addHeader("authorization", credential));
subscribe("http.client.request.created", ({ request }) => request.setHeader("authorization", credential));
