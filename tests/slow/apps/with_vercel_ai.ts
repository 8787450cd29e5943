import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";
import { RULES, price } from "./shop";

const tools = { price: tool({ inputSchema: z.object({ item: z.number() }), execute: ({ item }) => price(item) }) };

export async function answer({ input, vendor, stream }: { input: string; vendor: string; stream: boolean }) {
  const model = (vendor === "openai" ? openai : anthropic)("shop-1");
  const request = { model, system: RULES, prompt: input, tools, stopWhen: stepCountIs(3) };
  return stream ? streamText(request).textStream : (await generateText(request)).text;
}
