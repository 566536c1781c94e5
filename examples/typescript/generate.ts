// Writes belljar.d.ts from the daemon's OpenAPI document.
import { writeFileSync } from "node:fs";
import openapiTS, { astToString } from "openapi-typescript";
import { baseUrl, headers } from "./daemon";

const response = await fetch(`${baseUrl}/openapi.json`, { headers });
if (!response.ok) throw new Error(await response.text());
writeFileSync("belljar.d.ts", astToString(await openapiTS(await response.text())));
