/** A tool reported an error, or standin refused the call. */
export declare class ToolError extends Error {}

/** Calls a tool by its server's name and its own, as MCP spells them. */
export declare function call<Result = any>(
  server: string,
  tool: string,
  input?: object,
): Promise<Result>;

/** Calls a REST API that standin knows by name. It adds the address and the credential. */
export declare function request<Result = any>(
  api: string,
  method: string,
  path: string,
  options?: { query?: object; body?: unknown },
): Promise<Result>;
