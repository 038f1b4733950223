<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>Starts relay's scheduled runs. Relay removes it with the last schedule.</Description></RegistrationInfo>
  <Triggers>
    <TimeTrigger>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
      <Repetition><Interval>PT1M</Interval></Repetition>
    </TimeTrigger>
  </Triggers>
  {#- Only in the user's own session can a run reach their windows. #}
  <Principals><Principal id="User"><LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    {#- Runs inherit the priority, and the default of 7 is below normal. #}
    <Priority>5</Priority>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <MultipleInstancesPolicy>Parallel</MultipleInstancesPolicy>
  </Settings>
  <Actions Context="User">
    {#- Run directly, a console program would open a window and take the focus every minute. #}
    <Exec><Command>conhost.exe</Command><Arguments>--headless {{ command }}</Arguments></Exec>
  </Actions>
</Task>
