"""What the record says, in short."""


def allowed(hr):
    return [each["approval"] for each in hr.records("decision") if each["verdict"] == "allow"]


def outcomes(hr):
    return [each["outcome"] for each in hr.records("result")]


def answers(hr):
    return [(each["answer"], each["channel"]) for each in hr.records("request_answered")]
