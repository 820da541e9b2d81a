//! What each position in a server's message is: protocol state, or data.
//!
//! The table lists the exceptions. A member that it does not name is data, key and all, so a field
//! that MCP adds later is scanned. Nothing is exempt by its key alone: an `id` in a result is data.

/// A position. An array's elements have the array's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum At {
    Data,
    /// Data that must stay a valid URI.
    Uri,
    /// A token that must come back as it was: an id or a cursor.
    Opaque,
    /// A number, name, date or keyword of the protocol. It is data if it does not look like one.
    Word,
    /// A tree of words, such as capabilities.
    Words,

    Message(Family),
    Params(Family),
    Result(Family),
    Error,
    ErrorData,
    Meta,
    Implementation,
    Icon,
    Tool,
    Schema,
    /// Schemas by name.
    Schemas,
    /// A prompt, or one of its arguments.
    Prompt,
    Resource,
    /// A content block.
    Block,
    /// A `tool_use` or `tool_result` block, in sampling.
    ToolBlock,
    /// The text or bytes of a resource.
    Contents,
    Annotations,
    /// One message of a prompt or of a sampling request.
    Turn,
    Task,
    InputRequests,
    Subscriptions,
    Skill,
}

/// Methods whose parameters or results have the same protocol state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// `initialize` and `server/discover`.
    Greeting,
    List,
    /// What can end in content, a request for input or a task.
    Call,
    Task,
    Sampling,
    Elicitation,
    Progress,
    Cancelled,
    Log,
    Subscription,
    Other,
}

impl Family {
    pub fn of(method: &str) -> Self {
        match method {
            "initialize" | "server/discover" => Self::Greeting,
            "tools/list" | "prompts/list" | "resources/list" | "resources/templates/list" => {
                Self::List
            }
            "resources/directory/read" | "skills/list" | "skills/get" | "tasks/list" => Self::List,
            "tools/call" | "prompts/get" | "resources/read" | "tasks/result" => Self::Call,
            "tasks/get" | "tasks/update" | "tasks/cancel" => Self::Task,
            "notifications/tasks" | "notifications/tasks/status" => Self::Task,
            "sampling/createMessage" => Self::Sampling,
            "elicitation/create" | "notifications/elicitation/complete" => Self::Elicitation,
            "notifications/progress" => Self::Progress,
            "notifications/cancelled" => Self::Cancelled,
            "notifications/message" => Self::Log,
            "notifications/resources/updated" | "notifications/subscriptions/acknowledged" => {
                Self::Subscription
            }
            _ => Self::Other,
        }
    }
}

impl At {
    /// The position of a member that the protocol defines here.
    pub fn member(self, key: &str) -> Option<Self> {
        use Family::{
            Call, Cancelled, Elicitation, Greeting, List, Log, Progress, Sampling, Subscription,
        };
        Some(match (self, key) {
            (Self::Words, _) => Self::Words,
            (Self::Schemas, _) => Self::Schema,
            (Self::Schema, _) => return schema_member(key),
            (_, "_meta") => Self::Meta,
            (Self::ToolBlock, "id" | "toolUseId") => Self::Opaque,
            (Self::ToolBlock, _) => return Self::Block.member(key),

            (Self::Message(_), "jsonrpc" | "method") => Self::Word,
            (Self::Message(_), "id") => Self::Opaque,
            (Self::Message(family), "params") => Self::Params(family),
            (Self::Message(family), "result") => Self::Result(family),
            (Self::Message(_), "error") => Self::Error,
            (Self::Error, "code") => Self::Word,
            (Self::Error, "message") => Self::Data,
            (Self::Error, "data") => Self::ErrorData,
            (Self::ErrorData, "elicitations") => Self::Params(Elicitation),

            (Self::Meta, "progressToken" | "io.modelcontextprotocol/subscriptionId") => {
                Self::Opaque
            }
            (Self::Meta, "traceparent" | "tracestate") => Self::Word,
            (Self::Meta, "io.modelcontextprotocol/related-task") => Self::Task,
            (Self::Meta, "io.modelcontextprotocol/serverInfo") => Self::Implementation,

            (Self::Result(_), "resultType" | "ttlMs" | "cacheScope") => Self::Word,
            (Self::Result(Greeting), "protocolVersion" | "supportedVersions") => Self::Word,
            (Self::Result(Greeting), "capabilities") => Self::Words,
            (Self::Result(Greeting), "serverInfo") => Self::Implementation,
            (Self::Result(List), "nextCursor") => Self::Opaque,
            (Self::Result(List) | Self::Params(Sampling), "tools") => Self::Tool,
            (Self::Result(List), "prompts") => Self::Prompt,
            (Self::Result(List), "resources" | "resourceTemplates") => Self::Resource,
            (Self::Result(List), "skills" | "skill") => Self::Skill,
            (Self::Result(List), "tasks") | (Self::Result(Call), "task") => Self::Task,
            (Self::Result(Call) | Self::Turn | Self::Block, "content") => Self::Block,
            (Self::Result(Call), "contents") | (Self::Block, "resource") => Self::Contents,
            (Self::Result(Call) | Self::Params(Sampling), "messages") => Self::Turn,
            (Self::Result(Call), "isError" | "structuredContent") => Self::Data,
            (Self::Result(Call | Family::Task) | Self::Params(Family::Task) | Self::Task, _) => {
                return task_member(key);
            }

            (Self::Params(Progress), "progressToken") | (Self::Params(Cancelled), "requestId") => {
                Self::Opaque
            }
            (Self::Params(Progress), "progress" | "total") | (Self::Params(Log), "level") => {
                Self::Word
            }
            (Self::Params(Sampling), "maxTokens" | "temperature" | "includeContext") => Self::Word,
            (Self::Params(Sampling), "modelPreferences" | "toolChoice" | "task") => Self::Words,
            (Self::Params(Elicitation), "mode") => Self::Word,
            (Self::Params(Elicitation), "task") => Self::Words,
            (Self::Params(Elicitation), "elicitationId") => Self::Opaque,
            (Self::Params(Elicitation), "requestedSchema") => Self::Schema,
            (Self::Params(Elicitation), "url") | (Self::Params(Subscription), "uri") => Self::Uri,
            (Self::Params(Subscription), "notifications") => Self::Subscriptions,
            (Self::Subscriptions, "resourceSubscriptions") => Self::Uri,

            (Self::Implementation, "name" | "version") | (Self::Tool | Self::Prompt, "name") => {
                Self::Word
            }
            (Self::Implementation, "websiteUrl") | (Self::Icon, "src") => Self::Uri,
            (
                Self::Implementation | Self::Tool | Self::Prompt | Self::Resource | Self::Block,
                "icons",
            ) => Self::Icon,
            (Self::Tool, "inputSchema" | "outputSchema") => Self::Schema,
            (Self::Tool, "execution") => Self::Words,
            (Self::Prompt, "arguments") => Self::Prompt,
            (Self::Turn, "role")
            | (Self::Block, "type")
            | (Self::Resource | Self::Block, "size") => Self::Word,
            (Self::Block | Self::Contents, "text") => Self::Data,
            (Self::Resource | Self::Block | Self::Contents | Self::Icon, "mimeType") => Self::Word,
            (
                Self::Resource | Self::Block | Self::Contents | Self::Skill,
                "uri" | "uriTemplate",
            ) => Self::Uri,
            (Self::Resource | Self::Block, "annotations") => Self::Annotations,
            (Self::Annotations, "audience" | "priority" | "lastModified") => Self::Word,
            _ => return None,
        })
    }
}

/// Whether a text looks like one of the protocol's own: no space, no `@`, nothing encoded.
pub fn is_word(text: &str) -> bool {
    text.len() <= 128
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./:+#$=,*".contains(&byte))
}

fn task_member(key: &str) -> Option<At> {
    Some(match key {
        "taskId" | "requestState" => At::Opaque,
        "status" | "createdAt" | "lastUpdatedAt" | "ttl" | "ttlMs" | "pollInterval"
        | "pollIntervalMs" => At::Word,
        "result" => At::Result(Family::Call),
        "error" => At::Error,
        "inputRequests" => At::InputRequests,
        _ => return None,
    })
}

fn schema_member(key: &str) -> Option<At> {
    Some(match key {
        "properties" | "patternProperties" | "$defs" | "definitions" | "dependentSchemas" => {
            At::Schemas
        }
        "items"
        | "prefixItems"
        | "additionalItems"
        | "additionalProperties"
        | "contains"
        | "propertyNames" => At::Schema,
        "anyOf" | "oneOf" | "allOf" | "not" | "if" | "then" | "else" => At::Schema,
        "type" | "format" | "required" | "$ref" | "$schema" | "$id" | "x-mcp-header" => At::Word,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => At::Word,
        "minLength" | "maxLength" | "minItems" | "maxItems" => At::Word,
        _ => return None,
    })
}
