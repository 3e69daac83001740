package trace

// Convention is where one kind of instrumentation keeps a span's fields among
// its attributes. A place is an attribute's key; "key/a/b" is a path in the
// JSON that it holds; and "#key" is an attribute of one of the span's events.
type Convention struct {
	Name string

	// KindKey's value, in lower case, is listed under the span's kind in Kinds.
	KindKey string
	Kinds   map[string][]string
	// ModelCall marks a span of no stated kind as a call to a model.
	ModelCall []string

	// Request and Response hold text, messages, or whatever a function took and returned.
	Request, Response []string
	// Prompt and Answer hold text that is taken as it is.
	Prompt, Answer []string
	// Sent and Replied are messages, spread over numbered attributes.
	Sent, Replied *Numbered
	System        []string
	// Documents hold a list of texts, or of objects with text. NumberedDocuments is a key with an N in it.
	Documents         []string
	NumberedDocuments string

	// ToolCalls holds the calls that a model asked for; the others are a tool's own.
	ToolCalls, ToolName, ToolInput, ToolOutput []string

	Model, PromptTokens, CompletionTokens  []string
	Conversation, Workflow, Task, Expected []string
}

// Numbered gives the keys of message N, after Prefix and N. M numbers a part or a tool call.
type Numbered struct {
	Prefix, Role, Content, Part       string
	CallID, CallName, CallInput, Asks string // Asks is the id of the call that a result answers
}

func openInferenceMessages(prefix string) *Numbered {
	return &Numbered{
		Prefix: prefix, Role: ".message.role", Content: ".message.content", Part: ".message.contents.M.message_content.text",
		CallID: ".message.tool_calls.M.tool_call.id", CallName: ".message.tool_calls.M.tool_call.function.name",
		CallInput: ".message.tool_calls.M.tool_call.function.arguments", Asks: ".message.tool_call_id",
	}
}

func genAIMessages(prefix string) *Numbered {
	return &Numbered{
		Prefix: prefix, Role: ".role", Content: ".content",
		CallID: ".tool_calls.M.id", CallName: ".tool_calls.M.name", CallInput: ".tool_calls.M.arguments", Asks: ".tool_call_id",
	}
}

type places = []string

// Conventions are tried in this order for each field, since one span can mix them.
var Conventions = []Convention{{
	Name: "Langfuse", KindKey: "langfuse.observation.type",
	Kinds: map[string][]string{
		KindLLM: {"generation"}, KindTool: {"tool"}, KindRetriever: {"retriever"}, KindAgent: {"agent"}, KindChain: {"chain"},
		KindOther: {"embedding", "evaluator", "guardrail", "event"},
	},
	Request:          places{"langfuse.observation.input", "langfuse.trace.input"},
	Response:         places{"langfuse.observation.output", "langfuse.trace.output"},
	Model:            places{"langfuse.observation.model.name"},
	PromptTokens:     places{"langfuse.observation.usage_details/input", "langfuse.observation.usage_details/prompt_tokens"},
	CompletionTokens: places{"langfuse.observation.usage_details/output", "langfuse.observation.usage_details/completion_tokens"},
	Conversation:     places{"langfuse.session.id"},
	Workflow:         places{"langfuse.trace.name"},
}, {
	Name: "Vercel AI SDK", KindKey: "ai.operationId",
	Kinds: map[string][]string{
		KindLLM:   {"ai.generatetext.dogenerate", "ai.streamtext.dostream", "ai.generateobject.dogenerate", "ai.streamobject.dostream"},
		KindChain: {"ai.generatetext", "ai.streamtext", "ai.generateobject", "ai.streamobject"},
		KindTool:  {"ai.toolcall"},
		KindOther: {"ai.embed", "ai.embed.doembed", "ai.embedmany", "ai.embedmany.doembed"},
	},
	Request:   places{"ai.prompt.messages", "ai.prompt"},
	Answer:    places{"ai.response.text", "ai.response.object", "ai.result.text", "ai.result.object"},
	ToolCalls: places{"ai.response.toolCalls"},
	ToolName:  places{"ai.toolCall.name"}, ToolInput: places{"ai.toolCall.args", "ai.toolCall.input"}, ToolOutput: places{"ai.toolCall.result", "ai.toolCall.output"},
	Model:            places{"ai.model.id"},
	PromptTokens:     places{"ai.usage.promptTokens", "ai.usage.inputTokens"},
	CompletionTokens: places{"ai.usage.completionTokens", "ai.usage.outputTokens"},
	Conversation:     places{"ai.telemetry.metadata.sessionId", "ai.telemetry.metadata.conversationId"},
	Workflow:         places{"ai.telemetry.functionId"},
}, {
	Name: "OpenInference", KindKey: "openinference.span.kind",
	Kinds: map[string][]string{
		KindLLM: {"llm"}, KindTool: {"tool"}, KindRetriever: {"retriever"}, KindAgent: {"agent"}, KindChain: {"chain"},
		KindOther: {"embedding", "reranker", "guardrail", "evaluator", "prompt", "unknown"},
	},
	ModelCall: places{"llm.input_messages.0.message.role"},
	Request:   places{"input.value"}, Response: places{"output.value"},
	Prompt: places{"llm.prompts/0", "llm.prompts.0.prompt.text"}, Answer: places{"llm.choices.0.completion.text"},
	Sent: openInferenceMessages("llm.input_messages."), Replied: openInferenceMessages("llm.output_messages."),
	NumberedDocuments: "retrieval.documents.N.document.content",
	ToolName:          places{"tool.name"},
	Model:             places{"llm.model_name", "llm.invocation_parameters/model"},
	PromptTokens:      places{"llm.token_count.prompt"}, CompletionTokens: places{"llm.token_count.completion"},
	Conversation: places{"session.id"},
	Task:         places{"graph.node.id"},
}, {
	Name: "MLflow", KindKey: "mlflow.spanType",
	Kinds: map[string][]string{
		KindLLM: {"llm", "chat_model"}, KindTool: {"tool"}, KindRetriever: {"retriever"}, KindAgent: {"agent"},
		KindChain: {"chain", "workflow", "task"}, KindOther: {"embedding", "reranker", "parser", "memory", "guardrail", "evaluator"},
	},
	Request: places{"mlflow.spanInputs"}, Response: places{"mlflow.spanOutputs"},
	Model:        places{"mlflow.llm.model/", "mlflow.spanInputs/model"},
	PromptTokens: places{"mlflow.chat.tokenUsage/input_tokens"}, CompletionTokens: places{"mlflow.chat.tokenUsage/output_tokens"},
	Conversation: places{"mlflow.trace.session/"},
}, {
	Name: "TruLens", KindKey: "ai.observability.span_type",
	Kinds: map[string][]string{
		KindLLM: {"generation"}, KindTool: {"tool", "mcp"}, KindRetriever: {"retrieval"}, KindAgent: {"record_root", "agent"},
		KindChain: {"graph_node", "graph_task", "workflow_step"}, KindOther: {"eval", "eval_root", "reranking", "guardrail"},
	},
	Request: places{
		"ai.observability.record_root.input", "ai.observability.retrieval.query_text", "ai.observability.call.kwargs.messages",
		"ai.observability.call.kwargs.query", "ai.observability.call.kwargs.question", "ai.observability.call.kwargs.prompt", "ai.observability.call.kwargs.input",
	},
	Response:     places{"ai.observability.record_root.output", "ai.observability.call.return"},
	Documents:    places{"ai.observability.retrieval.retrieved_contexts"},
	Model:        places{"ai.observability.cost.model"},
	PromptTokens: places{"ai.observability.cost.num_prompt_tokens"}, CompletionTokens: places{"ai.observability.cost.num_completion_tokens"},
	Conversation: places{"ai.observability.conversation_id"},
	Expected:     places{"ai.observability.record_root.ground_truth_output"},
}, {
	Name: "OpenTelemetry GenAI", KindKey: "gen_ai.operation.name",
	Kinds: map[string][]string{
		KindLLM: {"chat", "text_completion", "generate_content", "call_llm"}, KindTool: {"execute_tool"}, KindRetriever: {"retrieval"},
		KindAgent: {"invoke_agent"}, KindChain: {"invoke_workflow"}, KindOther: {"embeddings", "create_agent"},
	},
	ModelCall: places{"gen_ai.input.messages", "gen_ai.prompt", "gen_ai.prompt.0.content", "gen_ai.completion.0.content", "#gen_ai.prompt"},
	Request:   places{"gen_ai.input.messages", "gen_ai.prompt", "gen_ai.retrieval.query.text", "pydantic_ai.all_messages", "#gen_ai.input.messages", "#gen_ai.prompt"},
	Response:  places{"gen_ai.output.messages", "gen_ai.completion", "final_result", "#gen_ai.output.messages", "#gen_ai.completion"},
	Sent:      genAIMessages("gen_ai.prompt."), Replied: genAIMessages("gen_ai.completion."),
	System:    places{"gen_ai.system_instructions", "#gen_ai.system_instructions"},
	Documents: places{"gen_ai.retrieval.documents"},
	ToolName:  places{"gen_ai.tool.name"}, ToolInput: places{"gen_ai.tool.call.arguments", "tool_arguments"}, ToolOutput: places{"gen_ai.tool.call.result", "tool_response"},
	Model:            places{"gen_ai.request.model", "gen_ai.response.model"},
	PromptTokens:     places{"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"},
	CompletionTokens: places{"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"},
	Conversation:     places{"gen_ai.conversation.id"},
	Workflow:         places{"gen_ai.workflow.name"},
}, {
	Name: "OpenLLMetry", KindKey: "llm.request.type",
	Kinds: map[string][]string{KindLLM: {"chat", "completion"}, KindOther: {"embedding", "rerank"}},
}, {
	Name: "OpenLLMetry", KindKey: "traceloop.span.kind",
	Kinds:   map[string][]string{KindTool: {"tool"}, KindAgent: {"agent"}, KindChain: {"workflow", "task"}},
	Request: places{"traceloop.entity.input"}, Response: places{"traceloop.entity.output"},
	ToolName: places{"traceloop.entity.name"},
	Conversation: places{
		"traceloop.association.properties.session_id", "traceloop.association.properties.conversation_id",
		"traceloop.association.properties.thread_id", "traceloop.association.properties.chat_id",
	},
	Workflow: places{"traceloop.workflow.name"},
	Task:     places{"traceloop.entity.path"},
}, {
	Name:      "Google ADK",
	ModelCall: places{"gcp.vertex.agent.llm_request/model"},
	Request:   places{"gcp.vertex.agent.llm_request"}, Response: places{"gcp.vertex.agent.llm_response"},
	ToolInput: places{"gcp.vertex.agent.tool_call_args"}, ToolOutput: places{"gcp.vertex.agent.tool_response"},
	Conversation: places{"gcp.vertex.agent.session_id"},
}, {
	Name: "Monocle", KindKey: "span.type",
	Kinds: map[string][]string{
		KindLLM: {"inference", "inference.framework"}, KindTool: {"agentic.tool.invocation"}, KindRetriever: {"retrieval"},
		KindAgent: {"agentic.invocation", "agentic.request", "agentic.turn"}, KindChain: {"workflow"},
	},
	Prompt: places{"#input/user"}, Answer: places{"#response/assistant"}, System: places{"#input/system"},
	Model:        places{"entity.2.name"},
	PromptTokens: places{"#prompt_tokens"}, CompletionTokens: places{"#completion_tokens"},
	Workflow: places{"workflow.name"},
}, {
	Name:      "plain attributes",
	ModelCall: places{"prompt", "completion"},
	Request:   places{"prompt", "input"}, Response: places{"response", "completion", "output"},
	System: places{"system_prompt"}, Documents: places{"context"},
	Model:        places{"model"},
	PromptTokens: places{"prompt_tokens"}, CompletionTokens: places{"completion_tokens"},
	Conversation: places{"conversation_id", "session_id", "thread_id", "metadata/session_id", "metadata/thread_id"},
	Workflow:     places{"workflow"},
	Task:         places{"task", "task_type", "langgraph_node", "metadata/langgraph_node"},
	Expected:     places{"expected"},
}}

// The names under which messages and payloads keep their parts, whoever wrote them.
var (
	roles = map[string][]string{
		RoleSystem:     {"system", "developer", "systemmessage"},
		RoleUser:       {"user", "human", "humanmessage", "customer"},
		RoleAssistant:  {"assistant", "ai", "model", "gpt", "bot", "agent", "aimessage", "aimessagechunk"},
		RoleToolCall:   {"function_call"},
		RoleToolResult: {"tool", "function", "function_call_output", "toolmessage"},
	}
	eventRoles = map[string][]string{
		RoleSystem: {"gen_ai.system.message"}, RoleUser: {"gen_ai.user.message"}, RoleAssistant: {"gen_ai.assistant.message"},
		RoleToolResult: {"gen_ai.tool.message"}, roleChoice: {"gen_ai.choice"},
	}
	rolePlaces    = places{"role", "kwargs/type", "from", "type"}
	contentPlaces = places{"content", "parts", "kwargs/content", "data/content", "blocks", "text", "value"}
	textParts     = []string{"text", "input_text", "output_text", "refusal"}

	// Where a request or a response has its messages, and a request its system prompt.
	sentPlaces    = places{"messages/0", "messages", "contents", "input", "prompt", "inputs/messages", "kwargs/messages", "args/0/messages"}
	repliedPlaces = places{"choices/0/message", "candidates/0/content", "generations/0/0/message", "output/message", "messages", "output", "message", "content", "outputs/messages"}
	systemPlaces  = places{"system", "instructions", "system_instruction", "config/system_instruction"}
	// Where a completion has its text, with no message around it.
	completionPlaces = places{"choices/0/text", "generations/0/0/text"}
	toolCallPlaces   = places{"tool_calls", "toolCalls", "kwargs/tool_calls", "additional_kwargs/tool_calls", "function_call"}

	// What an agent's own functions usually call the question and the answer.
	questionPlaces = places{"question", "query", "input", "prompt", "user_input", "message", "query_str", "inputs/input", "inputs/question", "inputs", "kwargs/question", "kwargs/query", "args/0"}
	answerPlaces   = places{"final_answer", "answer", "final_output", "output", "response", "result", "raw", "outputs/answer", "outputs/output", "outputs"}

	documentPlaces = places{"page_content", "content", "text", "kwargs/page_content", "document.content"}
)

// roleChoice is the event that holds a model's reply.
const roleChoice = "CHOICE"

// EventsKey is the attribute that holds a span's events, as [{"name", "attributes"}].
const EventsKey = "otel.events"
