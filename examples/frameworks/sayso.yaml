version: 1
roles:
  support: {members: ["user:dana"], permissions: ["orders:refund"]}
agents:
  assistant: {scope: ["orders:refund"], lifetime: 30m}
conditions:
  small_refund: args.amount <= 100
operations:
  order.refund:
    tools: [refund, mcp__shop__refund]
    permission: "orders:refund"
    risk: write
    target: none
    when: [small_refund]
