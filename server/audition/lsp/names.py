"""The server's commands. docs/editors.md lists their arguments."""

from enum import StrEnum

from lsprotocol import types


class Name(StrEnum):
    GENERATE = "audition.generate"
    CANCEL = "audition.cancel"
    SHOW_RUN = "audition.showRun"
    SHOW_DIFF = "audition.showDiff"
    SHOW_OUTPUT = "audition.showOutput"
    ACCEPT = "audition.accept"
    ANSWER = "audition.answer"
    REFINE = "audition.refine"
    RETRY = "audition.retry"
    PROPOSE_EXAMPLES = "audition.proposeExamples"
    APPROVE_EXAMPLES = "audition.approveExamples"
    RETURN_TO_RUN = "audition.returnToRun"
    CONFIGURE = "audition.configure"
    DISMISS = "audition.dismiss"
    RECHECK = "audition.recheck"
    SHOW_RECORD = "audition.showRecord"
    REVIEW = "audition.review"
    SHOW_REVIEW = "audition.showReview"
    ANSWER_REVIEW = "audition.answerReview"
    ACCEPT_REVIEW = "audition.acceptReview"
    CANCEL_REVIEW = "audition.cancelReview"
    CLOSE_REVIEW = "audition.closeReview"

    def titled(self, title: str, argument: dict[str, object]) -> types.Command:
        return types.Command(title=title, command=self.value, arguments=[argument])


# A review has its own name for each command that it shares with a run.
FOR_A_REVIEW = {
    Name.REVIEW: Name.REVIEW,
    Name.SHOW_RUN: Name.SHOW_REVIEW,
    Name.SHOW_DIFF: Name.SHOW_REVIEW,
    Name.SHOW_OUTPUT: Name.SHOW_REVIEW,
    Name.ANSWER: Name.ANSWER_REVIEW,
    Name.ACCEPT: Name.ACCEPT_REVIEW,
    Name.CANCEL: Name.CANCEL_REVIEW,
    Name.DISMISS: Name.CLOSE_REVIEW,
}
