import { z } from "zod";
import { TEAMS } from "./teams";

const Triage = z.object({ team: z.enum(Object.keys(TEAMS)), urgent: z.boolean() });

/** What the application passes to its SDK, beside the model. */
export function triageRequest({ input, plan }: { input: string; plan: "free" | "business" }) {
  const system = [
    `Today is ${new Date().toDateString()}. Give the support ticket to one team:`,
    ...Object.entries(TEAMS).map(([name, work]) => `- ${name}: ${work}`),
    plan === "business" ? "It is urgent if the customer cannot work." : "This customer's tickets are never urgent.",
  ];
  return { system: system.join("\n"), prompt: input, schema: Triage };
}
