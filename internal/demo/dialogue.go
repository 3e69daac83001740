package demo

// exchange is one thing that a customer asks, and the ways the agent answers.
// In each text, # stands for an order number and @ for a product.
type exchange struct {
	ask                     string
	tool, arguments, result string
	good, partial           string
}

// topic is a conversation's first exchange, and the one that may follow it.
type topic struct {
	name          string
	first, second exchange
}

var topics = []topic{
	{"delivery", exchange{
		"Where is my order #? The @ should have arrived by now.",
		"track_order", `{"order_id": "#"}`, `{"status": "in_transit", "carrier": "DHL", "due": "tomorrow"}`,
		"I have tracked your order #. The @ is with DHL and should have arrived today; it is now due tomorrow before noon.",
		"It is on its way and should turn up soon.",
	}, exchange{
		"Can you deliver order # with the @ to my office instead?",
		"change_address", `{"order_id": "#", "address": "office"}`, `{"changed": true}`,
		"Done. I have updated order #, so DHL will deliver the @ to your office instead. A confirmation is in your inbox.",
		"You could ask the carrier about that.",
	}},
	{"refund", exchange{
		"The @ in order # arrived broken. I would like a refund.",
		"issue_refund", `{"order_id": "#", "reason": "damaged"}`, `{"refund_id": "R-#", "days": 3}`,
		"That the @ arrived broken is on us. I have issued a full refund for order #, and it will reach your card within three days.",
		"Refunds are covered in our returns policy.",
	}, exchange{
		"Do I need to send the broken @ from order # back?",
		"returns_policy", `{"order_id": "#"}`, `{"return_required": false}`,
		"I have checked order #, and you do not need to send the broken @ back. Please recycle it if you can.",
		"That depends on the item.",
	}},
	{"billing", exchange{
		"I was charged twice for the @ in order #. Can you fix that?",
		"list_charges", `{"order_id": "#"}`, `{"charges": 2, "duplicate": true, "reversed": true}`,
		"You were charged twice for the @ in order #. I have reversed the second charge, and you will see it on your statement this week.",
		"Double charges usually clear by themselves.",
	}, exchange{
		"Please send me a corrected invoice for the @ in order #.",
		"send_invoice", `{"order_id": "#"}`, `{"sent": true}`,
		"I have sent the corrected invoice for the @ in order # to the email address on your account.",
		"Invoices are in your account.",
	}},
	{"cancellation", exchange{
		"Please cancel order #. I picked the wrong @.",
		"cancel_order", `{"order_id": "#"}`, `{"cancelled": true, "charged": false}`,
		"I have cancelled order # with the wrong @ that you picked. You have not been charged.",
		"Orders can be changed from the orders page.",
	}, exchange{
		"Could you order the larger @ for me in place of order #?",
		"place_order", `{"replaces": "#", "size": "large"}`, `{"placed": true, "due": "Friday"}`,
		"I have placed an order for the larger @ in place of order #. It is due on Friday.",
		"The larger one is in the shop.",
	}},
}

var products = []string{"desk lamp", "kettle", "backpack", "monitor stand", "rain jacket", "coffee grinder", "yoga mat", "keyboard"}

// brushOffs are what the agent says when it does not do the job.
var brushOffs = []string{
	"I'm sorry, I can't help with that here. Please contact support.",
	"Something went wrong on our side. Please try again later.",
	"I am unable to look into this at the moment. Please try again later.",
	"I'm not sure about that. Please contact support for help.",
}

const systemPrompt = "You are the support agent of an online shop. Use the tools to do what the customer asks, and say what you did."
