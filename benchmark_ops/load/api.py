"""Makes the requests, and first learns how this server wants them."""

import json
import random
from typing import Any

from benchmark_ops.load.connections import Connections, Exchange, request_of
from benchmark_ops.load.replies import Reply, reply_in

Job = dict[str, Any]

_PATHS = {"chat": "/v1/chat/completions", "completions": "/v1/completions"}
# Each is one token in most vocabularies.
_WORDS = """
    time year people way day man thing woman life child world school state family student group
    country problem hand part place case week company system program question work number night
    point home water room mother area money story fact month lot right study book eye job word
    business issue side kind head house service friend father power hour game line end member law
""".split()  # noqa: SIM905
# Ways to keep a reply from stopping early, the surest first. A server may refuse what it lacks.
_WAYS_TO_GO_ON = ("ignore_eos", "generation_config", None)
_FEWEST_OWN_WORDS = 5  # which make a thousand million prompts
_BAD_REQUEST = ("status 400", "status 422")


class Refused(Exception):
    """The server cannot be measured so."""


class Api:
    """`job["dialect"]` is what `learn` found. No two prompts of one server's life are alike."""

    def __init__(self, job: Job, connections: Connections) -> None:
        self._job, self._connections = job, connections
        self.dialect: Job = job["dialect"] or {"words": job["prompt_tokens"]}
        self._draw = random.Random(f"{job['seed']} {job['round']}")
        self._prefix = random.Random(job["seed"]).choices(_WORDS, k=job["prefix_tokens"])

    def exchange(self, due: float | None = None) -> Exchange:
        job, dialect = self._job, self.dialect
        own_words = max(
            min(_FEWEST_OWN_WORDS, dialect["words"]), dialect["words"] - len(self._prefix)
        )
        prefix = self._prefix[: dialect["words"] - own_words]
        prompt = " ".join([*prefix, *self._draw.choices(_WORDS, k=own_words)])
        body: Job = {"model": dialect["model"], "max_tokens": job["output_tokens"]}
        body |= {"stream": True, "stream_options": {"include_usage": True}, "temperature": 0}
        if job["api"] == "chat":
            body["messages"] = [{"role": "user", "content": prompt}]
        else:
            body["prompt"] = prompt
        if dialect["goes_on_by"] == "ignore_eos":  # vLLM, SGLang and llama.cpp
            body["ignore_eos"] = True
        elif dialect["goes_on_by"]:  # transformers serve
            body["generation_config"] = json.dumps({"min_new_tokens": job["output_tokens"]})
        path, port = _PATHS[job["api"]], self._connections.port
        return Exchange(request_of("POST", port, path, json.dumps(body).encode()), due)

    def learn(self) -> None:
        """Find the model, how to fix a reply's length, and how many words make the prompt's."""
        self.dialect["model"] = self._job["model"] or self._first_model()
        for self.dialect["goes_on_by"] in _WAYS_TO_GO_ON:
            reply = self._ask()
            if not (reply.error or "").startswith(_BAD_REQUEST):
                break
        follows_words = self._fit_prompt(_sound(reply))
        warm, wanted = _sound(self._ask()), self._job["prompt_tokens"]
        if follows_words and not is_near(warm.prompt_tokens, wanted):
            raise Refused(
                f"the nearest prompt has {warm.prompt_tokens} tokens with the server's template, "
                f"not {wanted}: give more `prompt_tokens`"
            )
        self.dialect["latency"] = warm.ended - warm.due

    def _fit_prompt(self, first: Reply) -> bool:
        """Return whether the server's count follows the words. It includes its chat template."""
        wanted, words = self._job["prompt_tokens"], self.dialect["words"]
        if not first.prompt_tokens or first.prompt_tokens == wanted:
            return False
        self.dialect["words"] = other = words // 2 or 2
        tokens_a_word = (first.prompt_tokens - _sound(self._ask()).prompt_tokens) / (words - other)
        self.dialect["words"] = words
        if tokens_a_word <= 0:
            return False
        fitting = round(words - (first.prompt_tokens - wanted) / tokens_a_word)
        self.dialect["words"] = max(1, fitting)
        return True

    def _ask(self) -> Reply:
        return reply_in(self._complete(self.exchange()))

    def _first_model(self) -> str:
        exchange = Exchange(request_of("GET", self._connections.port, "/v1/models"))
        body = b"".join(chunk for _, chunk in self._complete(exchange).chunks)
        try:
            return str(json.loads(body)["data"][0]["id"])
        except (ValueError, LookupError, TypeError):
            answer = exchange.error or f"status {exchange.status}"
            raise Refused(f"/v1/models names no model ({answer}): give the param `model`") from None

    def _complete(self, exchange: Exchange) -> Exchange:
        self._connections.send(exchange)
        while not self._connections.wait():
            pass
        return exchange


def is_near(counted: float, wanted: int) -> bool:
    """Words differ in their tokens, so a prompt has only about as many as were asked for."""
    return abs(counted - wanted) <= max(3, 0.2 * wanted)


def _sound(reply: Reply) -> Reply:
    if reply.error:
        raise Refused(f"a first request failed: {reply.error}")
    return reply
