from helpdesk.desk import Desk

desk = Desk()


def answer(input):
    return desk.ask(input).text
