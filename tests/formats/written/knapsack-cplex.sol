<?xml version = "1.0" encoding="UTF-8" standalone="yes"?>
<CPLEXSolution version="1.2">
 <header
   problemName="knapsack-pyomo.lp"
   solutionName="incumbent"
   solutionIndex="-1"
   objectiveValue="7.5"
   solutionTypeValue="3"
   solutionTypeString="primal"
   solutionStatusValue="101"
   solutionStatusString="integer optimal solution"
   solutionMethodString="mip"
   primalFeasible="1"
   dualFeasible="1"
   MIPNodes="0"
   MIPIterations="2"
   writeLevel="1"/>
 <quality
   epInt="1.0000000000000001e-05"
   epRHS="9.9999999999999995e-07"
   maxIntInfeas="0"
   maxPrimalInfeas="0"
   maxX="1"
   maxSlack="0.5"/>
 <linearConstraints>
  <constraint name="c_u_weight_" index="0" slack="0.5"/>
 </linearConstraints>
 <variables>
  <variable name="b" index="0" value="1"/>
  <variable name="k" index="1" value="1"/>
  <variable name="y" index="2" value="1"/>
 </variables>
</CPLEXSolution>
