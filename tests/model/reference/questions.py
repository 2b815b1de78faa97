"""A question has one answer: the first choice by a recipient, made in time."""

from tests.model.reference.verdicts import Refusal


def chosen_option(context, question, choice):
    fields, actor = question.fields, context.actor
    options = {option.lower(): option for option in fields["options"] or ()}
    faults = {
        "invalid_argument": choice.lower() not in options,
        "permission_denied": actor is question.sender,
        "already_answered": fields["answer"],
        "question_expired": fields["expires_at"] and fields["expires_at"] <= context.now,
    }
    if codes := [code for code, applies in faults.items() if applies]:
        raise Refusal("questions", *codes)
    return options[choice.lower()]


def record_answer(context, question, reply):
    question.fields["answer"] = {
        "choice": reply.fields["choice"],
        "by": {"id": context.actor.id},
        "at": context.now,
        # A person's token may be in an agent's hands.
        "by_person": context.actor.person and bool(context.credential.key),
        "reply_id": reply.id,
    }
